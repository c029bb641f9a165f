"""What trimtab keeps on disk between runs."""

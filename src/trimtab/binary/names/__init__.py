"""From the names in a file to the names in a report."""

"""What every reader shares: checked reads, positions, and layers of labels over them."""

"""Quick readers of ELF, PE and archive tables. Unlike binary/, they start no NumPy threads."""

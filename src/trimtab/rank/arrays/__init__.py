"""Arrays in files and on the command line."""

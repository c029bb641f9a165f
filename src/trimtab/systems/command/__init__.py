"""Any build command."""

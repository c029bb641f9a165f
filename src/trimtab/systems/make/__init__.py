"""Make and Autotools."""

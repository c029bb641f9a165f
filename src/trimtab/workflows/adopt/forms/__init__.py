"""What the option looks like in each build system."""

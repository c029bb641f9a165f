"""All that history asks of git. Only `branch.py` writes to the user's repository."""

"""Where the bytes of a binary go. Start at `analyse.py`."""

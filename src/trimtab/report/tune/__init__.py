"""A search's result, for each kind of reader."""

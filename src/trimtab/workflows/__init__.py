"""One folder for each command. Its `workflow.py` reads as the list of its stages."""

"""What a runtime adds to an app. Start at `workflow.py`."""

"""The one place that starts processes, and sees that none outlives its command."""

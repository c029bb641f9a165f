"""What one file shows of the ways to make it smaller. Every figure here is an estimate."""

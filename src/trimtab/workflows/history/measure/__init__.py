"""Measures one tree, the user's own or a past commit's, into records."""

"""Advice in each of its forms."""

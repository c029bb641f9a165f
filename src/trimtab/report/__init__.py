"""Renders results: terminal, Markdown, HTML and JSON. Users' text stays text in each."""

"""Advice on a file, or on a project, where each saving that a flag or an option gives is measured."""

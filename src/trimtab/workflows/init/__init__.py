"""Inspects a project that has no trimtab.toml, and drafts one."""

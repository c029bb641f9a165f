"""Find out whether LTO, a size build, PGO or BOLT pays off. The public Python API is `trimtab.api`."""

__version__ = "0.1.0"

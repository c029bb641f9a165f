from size.conftest import samples  # noqa: F401

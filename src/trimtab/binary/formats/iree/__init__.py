"""IREE modules. The layouts are those of the FlatBuffer schemas in IREE 3."""

"""DWARF 2 to 5, as far as it says which source file owns which bytes."""

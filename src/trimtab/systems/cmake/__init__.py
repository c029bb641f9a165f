"""CMake, with no edit to the project."""

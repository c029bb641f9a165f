"""Compilers and the tools that go with them. A compiler family is one file: see `base.Toolchain`."""

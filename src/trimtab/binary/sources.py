"""The sources that users can ask for. It imports nothing heavy, so that --help is quick."""

# Each with the stored source that it renames, and what its rows are.
SOURCES = {
    "sections": ("sections", "sections of the file"),
    "segments": ("segments", "what the loader maps"),
    "symbols": ("rawsymbols", "symbols, demangled as -C says"),
    "shortsymbols": ("rawsymbols", "symbols, without parameters and template arguments"),
    "fullsymbols": ("rawsymbols", "symbols, demangled in full"),
    "rawsymbols": ("rawsymbols", "symbols as they are stored"),
    "compileunits": ("units", "source files"),
    "directories": ("units", "source files, as a tree of folders"),
    "inlines": ("inlines", "the source line of each instruction, inlined or not"),
    "armembers": ("armembers", "members of archives, wheels and fat files; IREE executables"),
    "archs": ("archs", "processor and GPU architectures"),
    "inputfiles": ("inputfiles", "the files named on the command line"),
}

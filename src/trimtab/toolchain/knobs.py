"""Every knob. Their flags reach a command in this order, and are written nowhere else."""

from trimtab.toolchain.elf import linked_by, needs_library, packs_relocations
from trimtab.toolchain.knob import Conflict, InFile, InRecord, Knob, Spelling

_ON, _OFF, _EITHER = (True,), (False,), (True, False)
_LEVELS, _LTO, _FOLDING = ("2", "3", "s", "z"), ("thin", "full"), ("safe", "all")
_LINKERS, _ALLOCATORS = ("bfd", "gold", "lld", "mold"), ("mimalloc", "jemalloc")
_BLOCK_ORDERS, _FUNCTION_ORDERS = ("ext-tsp", "normal", "none"), ("cdsort", "hfsort", "exec-count", "none")

_GENERATE = "-fprofile-generate={raw}"
_FLUSH = "{flush} -ldl -pthread"
_FLUSH_RUST = "{flush} -ldl -lpthread -lc"  # rustc names its own libraries before these
_GCOV_STAYS_LOCAL = "-Wl,--exclude-libs,libgcov.a"
_NEEDS_BOLT = "!bolt=true", "It is an option of BOLT, which is off."


def _sections(values: tuple[str | bool, ...], when: str = "", *, compiles: bool = True) -> list[Spelling]:
    flags = {
        "gcc|clang": "-ffunction-sections",
        "gcc !mingw": "-fdata-sections",  # with it, MinGW's GCC stores zeroed variables in the file
        "clang": "-fdata-sections",
    }
    return [Spelling(values, f"{who} {when}", each * compiles, each) for who, each in flags.items()]


def _needing_sections(values: tuple[str | bool, ...], when: str = "") -> list[Spelling]:
    """A linker works on whole sections. Under LTO it makes them itself, so nothing is compiled again."""
    when += " !sections=false"
    return [*_sections(values, f"{when} !lto"), *_sections(values, f"{when} lto", compiles=False)]


_ALL = (
    Knob(
        "linker",
        "The linker. By default, the best one for the other knobs.",
        _LINKERS,
        "link",
        (
            Spelling(_LINKERS, "gcc|clang|rustc !msvc", link="-fuse-ld={value}"),
            Spelling(_LINKERS, "gcc|clang lto !fat", outside_link="-fuse-ld={value}"),
            # gold would otherwise make read-only data executable, as no other linker does.
            Spelling(("gold",), "elf", link="-Wl,--rosegment"),
            Spelling(("gold",), "gcc|clang lto !fat", outside_link="-Wl,--rosegment"),
        ),
        InFile("the mark of {value}", _LINKERS, linked_by),
        (
            Conflict(("lld",), "gcc lto", "lld can't load GCC's LTO plugin."),
            Conflict(("gold", "mold"), "!elf", "It links only ELF files."),
        ),
        installs={"gold": "apt install binutils-gold", "lld": "apt install lld", "mold": "apt install mold"},
    ),
    Knob(
        "lto",
        "Link-time optimisation.",
        ("off", *_LTO),
        "compile",
        (
            Spelling(("off",), "gcc|clang", "-fno-lto", "-fno-lto"),
            Spelling(("off",), "clang-cl", "-fno-lto"),
            Spelling(("off",), "cl", "/GL-"),
            Spelling(("full",), "gcc", "-flto=auto", "-flto=auto"),
            Spelling(_LTO, "clang", "-flto={value}", "-flto={value}"),
            Spelling(_LTO, "clang fat", "-ffat-lto-objects", "-ffat-lto-objects"),
            Spelling(("full",), "gcc fat", "-ffat-lto-objects"),
            Spelling(("full",), "gcc elf judged", link="-frecord-gcc-switches"),  # it makes the code then
            # lld reads bitcode unasked. Other linkers load LLVM's plugin only when they are told to.
            Spelling(_LTO, "clang !linker=lld !fat", outside_link="-flto={value}"),
            # An archive ships with its machine code alone, so that is what its users must link.
            Spelling(("full",), "gcc fat !own-lto", outside_link="-fno-lto"),
            Spelling(_LTO, "clang-cl", "-flto={value}"),
            Spelling(("full",), "cl", "/GL", "/LTCG /INCREMENTAL:NO", outside_link="/LTCG /INCREMENTAL:NO"),
            Spelling(("off", "thin"), "rustc", link="-Clto={value}"),
            Spelling(("full",), "rustc", "-Ccodegen-units=1", "-Clto=fat"),
        ),
        InRecord("lto", dict.fromkeys(_LTO, "LTO")),
        (
            Conflict(
                ("thin",), "gcc|cl", 'ThinLTO is Clang\'s: set compiler = "clang", or use the lto profile.'
            ),
        ),
        changes_counts=True,
    ),
    Knob(
        "opt",
        "The optimisation level. s and z are for size.",
        _LEVELS,
        "compile",
        (
            Spelling(_LEVELS, "gcc|clang", "-O{value}", "-O{value}"),
            Spelling(("2", "s"), "clang-cl|cl", "/O{value}"),
            Spelling(("3", "z"), "clang-cl", "/clang:-O{value}"),
            Spelling(("s", "z"), "rustc", "-Ccodegen-units=1"),
            Spelling(_LEVELS, "rustc", "-Copt-level={value}"),
        ),
        InRecord("optimisation", {"2": "-O2", "3": "-O3", "s": "size optimisation", "z": "-Oz"}),
        installs={"z": "GCC has -Oz from release 12."},
        changes_counts=True,
    ),
    Knob(
        "sections",
        "A section for each function and variable. gc_sections and icf bring it along.",
        _EITHER,
        "compile",
        (
            *_sections(_ON),
            Spelling(_ON, "clang-cl|cl", "/Gw /Gy"),
            Spelling(_ON, "rustc"),  # it always makes them
            Spelling(_OFF, "gcc|clang", "-fno-function-sections -fno-data-sections"),
            Spelling(_OFF, "clang-cl|cl", "/Gw- /Gy-"),
        ),
    ),
    Knob(
        "gc_sections",
        "The linker drops the sections that nothing uses.",
        _EITHER,
        "link",
        (
            *_needing_sections(_ON),
            Spelling(_ON, "gcc|clang !macho", link="-Wl,--gc-sections"),
            Spelling(_ON, "gcc|clang macho", link="-Wl,-dead_strip"),
            Spelling(_ON, "cl", link="/INCREMENTAL:NO"),
            Spelling(_ON, "clang-cl|cl", link="/OPT:REF"),
            Spelling(_ON, "rustc"),  # it always asks for that
            Spelling(_OFF, "elf|mingw", link="-Wl,--no-gc-sections"),
            Spelling(_OFF, "clang-cl|cl", link="/OPT:NOREF"),
        ),
    ),
    Knob(
        "icf",
        "The linker folds identical functions. With safe, not those whose address is taken.",
        ("off", *_FOLDING),
        "link",
        (
            *_needing_sections(_FOLDING, "gold|lld|mold"),
            Spelling(_FOLDING, "gold|lld|mold", link="-Wl,--icf={value}"),
            Spelling(_FOLDING, "clang-cl|cl", link="/OPT:ICF"),  # the only kind, and a release's default
            Spelling(("off",), "gold|lld|mold", link="-Wl,--icf=none"),
            Spelling(("off",), "gcc|clang|rustc"),
            Spelling(("off",), "clang-cl|cl", link="/OPT:NOICF"),
        ),
        conflicts=(Conflict(_FOLDING, "bfd", "GNU ld can't fold identical code."),),
        costs={"all": "identity"},
    ),
    Knob(
        "relr",
        "The linker packs relative relocations. Programs then need glibc 2.36 or musl 1.2.4.",
        _EITHER,
        "link",
        (
            Spelling(_ON, "elf", link="-Wl,-z,pack-relative-relocs"),
            Spelling(_OFF, "elf !gold", link="-Wl,-z,nopack-relative-relocs"),
            Spelling(_OFF, ""),
        ),
        InFile("packed relocations", _ON, lambda path, _: packs_relocations(path)),
        (Conflict(_ON, "gold", "gold can't pack relocations."),),
        costs={True: "libc"},
        installs={True: "It needs binutils 2.38, lld 15 or mold, and glibc 2.36."},
    ),
    Knob(
        "allocator",
        "The malloc of programs. A library is never linked with one.",
        ("system", *_ALLOCATORS),
        "link",
        (
            Spelling(("system",), ""),
            # Under --as-needed, a linker drops a library that the program's own objects don't name.
            Spelling(
                _ALLOCATORS, "elf", program_link="-Wl,--push-state,--no-as-needed,-l{value},--pop-state"
            ),
        ),
        InFile("that it loads {value}", _ALLOCATORS, needs_library),
        costs=dict.fromkeys(_ALLOCATORS, "allocator"),
        installs={each: f"apt install lib{each}-dev" for each in _ALLOCATORS},
    ),
    Knob(
        "pgo",
        "Profile-guided optimisation, from the training runs.",
        _EITHER,
        "train",
        (
            Spelling(_OFF, ""),
            Spelling(_ON, "gcc|clang instrument", _GENERATE, _GENERATE, outside_link=_GENERATE),
            Spelling(_ON, "gcc use", "-fprofile-use={counts}", "-fprofile-use={counts}"),
            # GCC finds counts by the object's path, and a static function's by its source's path.
            Spelling(_ON, "gcc two-folders", "-fprofile-prefix-path={build}"),
            Spelling(_ON, "gcc two-folders moves-sources", "--param=profile-func-internal-id=1"),
            Spelling(_ON, "gcc instrument", "-fprofile-update=prefer-atomic"),
            # A DLL that exports all its symbols would export the runtime's too, and clash with its users'.
            Spelling(_ON, "gcc mingw instrument", link=_GCOV_STAYS_LOCAL, outside_link=_GCOV_STAYS_LOCAL),
            Spelling(_ON, "gcc use", "-fprofile-correction"),
            Spelling(_ON, "gcc use judged", "-Wcoverage-mismatch -Wno-error=coverage-mismatch"),
            Spelling(_ON, "gcc use judged", "-Wmissing-profile -Wno-error=missing-profile"),
            Spelling(_ON, "gcc use adopted", "-Wno-missing-profile"),
            Spelling(_ON, "clang instrument", "-fprofile-update=atomic"),
            Spelling(_ON, "clang-cl instrument", f"{_GENERATE} /clang:-fprofile-update=atomic"),
            Spelling(
                _ON, "clang-cl instrument", link="/libpath:{runtime}", outside_link="/libpath:{runtime}"
            ),
            Spelling(_ON, "clang|clang-cl use", "-fprofile-use={profdata}"),
            # Static functions are otherwise known by their file's full path, which differs between checkouts.
            Spelling(_ON, "clang|clang-cl", "-mllvm -static-func-full-module-prefix=false"),
            Spelling(_ON, "clang|clang-cl use judged", "-mllvm -pgo-warn-missing-function -Wbackend-plugin"),
            Spelling(_ON, "clang|clang-cl use", "-Wno-error=backend-plugin"),
            Spelling(_ON, "gcc|clang elf instrument judged", link=_FLUSH, outside_link=_FLUSH),
            Spelling(_ON, "rustc instrument", "-Cprofile-generate={raw}"),
            Spelling(_ON, "rustc elf instrument judged", link=_FLUSH_RUST, outside_link=_FLUSH_RUST),
            Spelling(_ON, "rustc use", "-Cprofile-use={profdata}"),
            Spelling(_ON, "rustc use judged", "-Cllvm-args=-pgo-warn-missing-function"),
        ),
        InRecord("profile-use", {True: "the trained profile"}),
        (Conflict(_ON, "cl", "Its PGO is not set up here. Use clang-cl."),),
        changes_counts=True,
    ),
    Knob(
        "bolt",
        "BOLT lays out the linked files again, from the training runs.",
        _EITHER,
        "after link",
        (
            Spelling(_OFF, ""),
            Spelling(
                _ON, "gcc elf", "-fno-reorder-blocks-and-partition"
            ),  # BOLT can't follow split functions
            Spelling(_ON, "elf", link="-Wl,--emit-relocs"),
            # BOLT needs the symbols. The later --strip-debug takes the place of the project's -s.
            Spelling(_ON, "gcc|clang elf strips", link="-Wl,--strip-debug"),
            Spelling(_ON, "rustc elf adopted", link="-Cstrip=none"),
        ),
    ),
    Knob(
        "bolt_blocks",
        "How BOLT orders the blocks of a function.",
        _BLOCK_ORDERS,
        "after link",
        (Spelling(_BLOCK_ORDERS, "elf", bolt="-reorder-blocks={value}"),),
        conflicts=(Conflict(_BLOCK_ORDERS, *_NEEDS_BOLT),),
        default="ext-tsp",
    ),
    Knob(
        "bolt_functions",
        "How BOLT orders functions.",
        _FUNCTION_ORDERS,
        "after link",
        (Spelling(_FUNCTION_ORDERS, "elf", bolt="-reorder-functions={value}"),),
        conflicts=(Conflict(_FUNCTION_ORDERS, *_NEEDS_BOLT),),
        default="cdsort",
    ),
    Knob(
        "bolt_split",
        "BOLT moves cold code out of hot functions.",
        _EITHER,
        "after link",
        (Spelling(_ON, "elf", bolt="-split-functions -split-all-cold -split-eh"), Spelling(_OFF, "elf")),
        conflicts=(Conflict(_EITHER, *_NEEDS_BOLT),),
        default=True,
    ),
    Knob(
        "bolt_huge_pages",
        "BOLT aligns its code for huge pages, which pads the file with megabytes of zeros.",
        _EITHER,
        "after link",
        (Spelling(_ON, "elf"), Spelling(_OFF, "elf", bolt="-no-huge-pages")),
        conflicts=(Conflict(_EITHER, *_NEEDS_BOLT),),
        default=False,
    ),
)

KNOBS = {knob.name: knob for knob in _ALL}

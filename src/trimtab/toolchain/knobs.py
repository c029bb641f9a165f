"""Every knob. Their flags reach a command in this order, and are written nowhere else."""

from trimtab.base.model.profile import KnobValue
from trimtab.toolchain.elf import linked_by, needs_library, packs_relocations
from trimtab.toolchain.knob import Conflict, InFile, InRecord, Knob, Spelling

_ON, _OFF, _EITHER = (True,), (False,), (True, False)
_LEVELS, _LTO, _FOLDING = ("2", "3", "s", "z"), ("thin", "full"), ("safe", "all")
_LINKERS, _ALLOCATORS = ("bfd", "gold", "lld", "mold"), ("mimalloc", "jemalloc")
_BLOCK_ORDERS, _FUNCTION_ORDERS = ("ext-tsp", "normal", "none"), ("cdsort", "hfsort", "exec-count", "none")

_GENERATE = "-fprofile-generate={raw}"
_RECOUNT = "-fcs-profile-generate={raw}"
_FLUSH = "{flush} -ldl -pthread"
_FLUSH_RUST = "{flush} -ldl -lpthread -lc"  # rustc names its own libraries before these
_GCOV_STAYS_LOCAL = "-Wl,--exclude-libs,libgcov.a"
_NEEDS_BOLT = "!bolt=true", "It is an option of BOLT, which is off."
_NEEDS_PGO = "!pgo=true|adopted", "It is an option of PGO, which is off."  # adopt spells PGO itself apart
_PROCESSORS = ("x86-64-v2", "x86-64-v3")
_HOT_SHARES = {"90": (900, 900_000), "95": (950, 950_000), "100": (1000, 999_999)}  # for GCC, and for LLVM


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


def _both(values: tuple[KnobValue, ...], when: str, flags: str) -> list[Spelling]:
    """Under LTO, GCC takes some of its options from the link."""
    return [Spelling(values, when, flags), Spelling(values, f"{when} gcc lto|own-lto", link=flags)]


def _llvm(values: tuple[KnobValue, ...], option: str) -> list[Spelling]:
    """Clang's driver doesn't hand -mllvm on to the linker."""
    return [
        Spelling(values, "clang", f"-mllvm {option}"),
        Spelling(values, "clang elf lto|own-lto", link=f"-Wl,-plugin-opt={option}"),
        Spelling(values, "rustc", f"-Cllvm-args={option}"),
    ]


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
            Spelling(_LTO, "clang fat !macho", "-ffat-lto-objects", "-ffat-lto-objects"),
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
        "inlining",
        "How large a function may be and still be inlined.",
        ("less", "more"),
        "compile",
        (
            *_llvm(("less",), "-inline-threshold=25"),
            *_llvm(("more",), "-inline-threshold=600"),
            *_both(("less",), "gcc", "-finline-limit=16"),
            *_both(("more",), "gcc", "-finline-limit=600"),
        ),
        changes_counts=True,
    ),
    Knob(
        "unroll",
        "Loops are unrolled.",
        _EITHER,
        "compile",
        (
            *_both(_ON, "gcc", "-funroll-loops"),
            *_both(_OFF, "gcc", "-fno-unroll-loops -fno-peel-loops"),
            Spelling(_ON, "clang", "-funroll-loops"),
            Spelling(_OFF, "clang", "-fno-unroll-loops"),
            Spelling(_OFF, "rustc", "-Cllvm-args=-unroll-threshold=0 -Cllvm-args=-unroll-runtime=false"),
        ),
    ),
    Knob(
        "vectorize",
        "Loops and runs of like statements use vector instructions.",
        _EITHER,
        "compile",
        (
            *_both(_ON, "gcc", "-ftree-vectorize"),
            *_both(_OFF, "gcc", "-fno-tree-vectorize"),
            Spelling(_ON, "clang", "-fvectorize -fslp-vectorize"),
            Spelling(_OFF, "clang", "-fno-vectorize -fno-slp-vectorize"),
            Spelling(
                _OFF,
                "clang elf lto|own-lto",
                link="-Wl,-plugin-opt=-vectorize-loops=false -Wl,-plugin-opt=-vectorize-slp=false",
            ),
            Spelling(_OFF, "rustc", "-Cno-vectorize-loops -Cno-vectorize-slp"),
        ),
    ),
    Knob(
        "outline",
        "LLVM's outliner moves repeated runs of instructions into functions.",
        _EITHER,
        "compile",
        (*_llvm(_ON, "-enable-machine-outliner=always"), *_llvm(_OFF, "-enable-machine-outliner=never")),
    ),
    Knob(
        "codegen_units",
        "The parts into which rustc splits a crate.",
        ("1", "16"),
        "compile",
        (Spelling(("1", "16"), "rustc", "-Ccodegen-units={value}"),),
        changes_counts=True,
    ),
    Knob(
        "cpu",
        "The oldest processor that must run it. Floating-point results stay the same.",
        _PROCESSORS,
        "compile",
        (
            *_both(_PROCESSORS, "gcc|clang", "-march={value}"),
            *_both(("x86-64-v3",), "gcc|clang", "-ffp-contract=off"),  # a fused multiply-add rounds once
            Spelling(_PROCESSORS, "rustc", "-Ctarget-cpu={value}"),
        ),
        conflicts=(Conflict(_PROCESSORS, "own-cpu", "The project chooses its processor itself."),),
        costs=dict.fromkeys(_PROCESSORS, "cpu"),
        installs=dict.fromkeys(_PROCESSORS, "It is for x86-64, with GCC 11 or Clang 12."),
        changes_counts=True,
    ),
    Knob(
        "unwind_tables",
        "Every function has an unwind table, and not only those that C++ exceptions need.",
        _EITHER,
        "compile",
        (
            *_both(_ON, "gcc|clang", "-fasynchronous-unwind-tables"),
            *_both(_OFF, "gcc|clang elf", "-fno-asynchronous-unwind-tables -fno-unwind-tables"),
        ),
        costs={False: "unwind"},
    ),
    Knob(
        "visibility",
        "With hidden, only the symbols that the source marks are exported.",
        ("default", "hidden"),
        "compile",
        (Spelling(("default", "hidden"), "gcc|clang elf|macho", "-fvisibility={value}"),),
        costs={"hidden": "exports"},
        changes_counts=True,
    ),
    Knob(
        "interposition",
        "The compiler allows for another library's taking the place of an exported function.",
        _EITHER,
        "compile",
        (
            *_both(_ON, "gcc|clang elf", "-fsemantic-interposition"),
            *_both(_OFF, "gcc|clang elf", "-fno-semantic-interposition"),
        ),
        costs={False: "exports"},
        changes_counts=True,
    ),
    Knob(
        "plt",
        "Calls to other libraries go through stubs.",
        _EITHER,
        "compile",
        (*_both(_ON, "gcc|clang elf", "-fplt"), *_both(_OFF, "gcc|clang elf", "-fno-plt")),
    ),
    Knob(
        "whole_program_vtables",
        "Under LTO, Clang takes it that no other file derives from a hidden class.",
        _EITHER,
        "compile",
        (
            Spelling(_ON, "clang lto", "-fwhole-program-vtables", "-fwhole-program-vtables"),
            Spelling(_OFF, ""),
        ),
        costs={True: "exports"},
        listed_with={"lto": "full"},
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
        installs={"safe": "It needs lld or gold, or for GCC a newer mold than 1.10."},
    ),
    Knob(
        "merge_strings",
        "The linker stores a string as the end of a longer one. GNU ld always does.",
        _EITHER,
        "link",
        (Spelling(_ON, "elf", link="-Wl,-O2"), Spelling(_OFF, "")),
    ),
    Knob(
        "as_needed",
        "The linker leaves out the shared libraries that nothing calls.",
        _EITHER,
        "link",
        (Spelling(_ON, "elf", link="-Wl,--as-needed"), Spelling(_OFF, "elf", link="-Wl,--no-as-needed")),
        conflicts=(
            Conflict(_EITHER, "flags-last", "It must precede the libraries, and here added flags come last."),
        ),
    ),
    Knob(
        "symbolic",
        "A shared library calls its own functions directly.",
        _EITHER,
        "link",
        (Spelling(_ON, "elf", link="-Wl,-Bsymbolic-functions"), Spelling(_OFF, "")),
        costs={True: "exports"},
    ),
    Knob(
        "exports",
        "With own, nothing from an archive is exported, and a program exports only what its libraries use.",
        ("all", "own"),
        "link",
        (
            Spelling(("all",), ""),
            Spelling(("own",), "gcc|clang elf", link="-Wl,--exclude-libs,ALL -Wl,--no-export-dynamic"),
        ),
        costs={"own": "exports"},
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
        (
            Conflict(_ON, "cl", "Its PGO is not set up here. Use clang-cl."),
            Conflict(_ON, "bare-metal", "Firmware has no files to write its counts to."),
        ),
        changes_counts=True,
    ),
    Knob(
        "pgo_hot",
        "The percentage of the training's counts that hot code covers. The compilers' own is 99.",
        tuple(_HOT_SHARES),
        "compile",
        tuple(
            spelling
            for share, (gcc, llvm) in _HOT_SHARES.items()
            for spelling in (
                *_both((share,), "gcc lto|own-lto", f"--param=hot-bb-count-ws-permille={gcc}"),
                *_llvm((share,), f"-profile-summary-cutoff-hot={llvm}"),
            )
        ),
        conflicts=(Conflict(tuple(_HOT_SHARES), *_NEEDS_PGO),),
        listed_with={"pgo": True, "lto": "full"},
    ),
    Knob(
        "pgo_cold",
        "Clang compiles the functions that training found cold as at -Os or -Oz. GCC always does.",
        ("optsize", "minsize"),
        "compile",
        (
            Spelling(
                ("optsize", "minsize"),
                "clang",
                "-mllvm -pgo-cold-func-opt={value} -mllvm -enable-pgo-force-function-attrs",
            ),
        ),
        conflicts=(Conflict(("optsize", "minsize"), *_NEEDS_PGO),),
        listed_with={"pgo": True, "lto": "full"},
        installs=dict.fromkeys(("optsize", "minsize"), "Clang 19 has these options."),
    ),
    Knob(
        "pgo_partial",
        "GCC optimises the functions that training never ran as if there were no PGO.",
        _EITHER,
        "compile",
        (*_both(_ON, "gcc", "-fprofile-partial-training"), Spelling(_OFF, "")),
        conflicts=(Conflict(_EITHER, *_NEEDS_PGO),),
        listed_with={"pgo": True, "lto": "full"},
    ),
    Knob(
        "pgo_context",
        "Clang counts again after inlining, so each inlined copy has its own counts. It trains twice.",
        _EITHER,
        "train",
        (
            Spelling(_OFF, ""),
            Spelling(_ON, "clang elf"),
            Spelling(_ON, "clang elf use", link="-fprofile-use={profdata}"),  # LTO inlines at the link
            Spelling(_ON, "clang elf recount", _RECOUNT, _RECOUNT, outside_link=_RECOUNT),
            Spelling(_ON, "clang elf recount", "-fprofile-update=atomic"),
            Spelling(_ON, "clang elf recount judged", link=_FLUSH, outside_link=_FLUSH),
        ),
        conflicts=(Conflict(_ON, *_NEEDS_PGO),),
        listed_with={"pgo": True, "lto": "full"},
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
        listed_with={"bolt": True},
        default="ext-tsp",
    ),
    Knob(
        "bolt_functions",
        "How BOLT orders functions.",
        _FUNCTION_ORDERS,
        "after link",
        (Spelling(_FUNCTION_ORDERS, "elf", bolt="-reorder-functions={value}"),),
        conflicts=(Conflict(_FUNCTION_ORDERS, *_NEEDS_BOLT),),
        listed_with={"bolt": True},
        default="cdsort",
    ),
    Knob(
        "bolt_split",
        "BOLT moves cold code out of hot functions.",
        _EITHER,
        "after link",
        (Spelling(_ON, "elf", bolt="-split-functions -split-all-cold -split-eh"), Spelling(_OFF, "elf")),
        conflicts=(Conflict(_EITHER, *_NEEDS_BOLT),),
        listed_with={"bolt": True},
        default=True,
    ),
    Knob(
        "bolt_fold",
        "BOLT folds identical functions, whether or not their addresses are taken.",
        _EITHER,
        "after link",
        (Spelling(_ON, "elf", bolt="-icf"), Spelling(_OFF, "elf")),
        conflicts=(Conflict(_EITHER, *_NEEDS_BOLT),),
        listed_with={"bolt": True},
        costs={True: "identity"},
        default=False,
    ),
    Knob(
        "bolt_old_text",
        "BOLT writes its code over the old, and not after it. The profile fails if it doesn't fit.",
        _EITHER,
        "after link",
        (
            Spelling(_ON, "elf", bolt="-use-old-text -lite=0 -align-functions=4 -align-text=16"),
            Spelling(_OFF, "elf"),
        ),
        conflicts=(Conflict(_EITHER, *_NEEDS_BOLT),),
        listed_with={"bolt": True},
        default=False,
    ),
    Knob(
        "bolt_huge_pages",
        "BOLT aligns its code for huge pages, which pads the file with megabytes of zeros.",
        _EITHER,
        "after link",
        (Spelling(_ON, "elf"), Spelling(_OFF, "elf", bolt="-no-huge-pages")),
        conflicts=(Conflict(_EITHER, *_NEEDS_BOLT),),
        listed_with={"bolt": True},
        default=False,
    ),
)

KNOBS = {knob.name: knob for knob in _ALL}

"""Demangling, against llvm-cxxfilt and the compilers' own output."""

import random

import pytest
from size.asking import rows_of, symbol_sizes, within
from size.samples import build
from support import output_of, trimtab

from trimtab import api

CPP = """
namespace geo {
template <class T, int N> struct Grid {
  virtual ~Grid() {}
  virtual T at(int, long) const { return N; }
  bool operator<(const Grid &) const { return N; }
  T operator()(int x) { return x; }
  operator bool() const { return N; }
};
template struct Grid<float, 3>;
template struct Grid<char, 4>;
template <class T> T *pick(T *(*choose)(int)) { return choose(1); }
template int *pick(int *(*)(int));
namespace { __attribute__((used)) int secret(int x) { return x; } }
int twice(int x) { return x; }
int twice(double x) { return x; }
}
"""
RUST = """
#![no_std]
pub mod shapes {
    pub struct Square<T>(pub T);
    pub trait Area { fn area(&self) -> u32; }
    impl Area for Square<u32> { #[inline(never)] fn area(&self) -> u32 { self.0.wrapping_mul(self.0) } }
    #[inline(never)] pub fn first<T: Copy>(pair: &(T, T)) -> T { pair.0 }
    pub fn both(a: &(u8, u8), b: &(u64, u64)) -> u64 { (first(a) as u64).wrapping_add(first(b)) }
}
"""


def object_with(folder, names):
    assembly = "".join(f'"{name}": .byte 0\n.size "{name}",1\n' for name in names)
    return build(folder, "clang-19 -c a.s", files={"a.s": assembly}) / "a.o"


def test_cpp_names_in_each_style(tmp_path, compiler):
    path = build(tmp_path, f"{compiler} -c a.cpp", files={"a.cpp": CPP}) / "a.o"
    raw = [name for name, size in symbol_sizes(path).items() if size]
    assert set(raw) <= set(rows_of(path, "rawsymbols"))
    assert set(output_of("llvm-cxxfilt-19", *raw).splitlines()) <= set(rows_of(path, "fullsymbols"))
    assert rows_of(path, "symbols", demangle="full") == rows_of(path, "fullsymbols")
    assert {name for name in rows_of(path, "symbols") if name[0] not in "[."} == {
        *(f"geo::Grid<>::{each}()" for each in ("~Grid", "at", "operator<", "operator()", "operator bool")),
        *(f"{each} for geo::Grid<>" for each in ("vtable", "typeinfo", "typeinfo name")),
        "geo::pick<>()",
        "geo::(anonymous namespace)::secret()",
        "geo::twice()",
    }


@pytest.mark.needs_compiler
def test_msvc_names(tmp_path):
    path = build(tmp_path, "clang-19 --target=x86_64-windows-msvc -c a.cpp", files={"a.cpp": CPP}) / "a.o"
    assert {"geo::twice()", "geo::Grid<>::at()", "geo::pick<>()"} <= set(rows_of(path, "symbols"))
    assert "int __cdecl geo::twice(double)" in rows_of(path, "fullsymbols")


@pytest.mark.parametrize("mangling", ["", "-Csymbol-mangling-version=v0"])
@pytest.mark.needs_compiler
def test_rust_names(tmp_path, mangling):
    compile = f"rustc --crate-type=lib --emit=obj -Copt-level=1 {mangling} art.rs"
    names = {
        name.replace("::<>", "")
        for name in rows_of(build(tmp_path, compile, files={"art.rs": RUST}) / "art.o", "symbols")
    }
    assert {
        "art::shapes::first",
        "art::shapes::both",
        "<art::shapes::Square<> as art::shapes::Area>::area",
    } <= names


def doubling_names():
    """Each part names the one before it twice, so a few hundred bytes would demangle to terabytes."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    yield "_Z1f1A1BIS_S_E" + "".join(f"S0_IS{each}_S{each}_E" for each in digits[1:])

    def backward(offset):
        letters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
        return f"B{letters[(offset - 1) // 62]}{letters[(offset - 1) % 62]}_"

    path, last = "INvC1a1fThhE", 8
    for _ in range(45):
        path, last = f"{path}T{backward(last) * 2}E", len(path)
    yield f"_R{path}E"


@pytest.mark.parametrize("name", list(doubling_names()), ids=["C++", "Rust"])
@pytest.mark.needs_compiler
def test_a_name_that_would_demangle_to_terabytes_is_left_as_it_is(tmp_path, name):
    assert name in within(object_with(tmp_path, [name]), ".text", "fullsymbols")


@pytest.mark.needs_compiler
def test_no_damaged_name_stops_the_report(tmp_path):
    sources = build(
        tmp_path,
        "gcc -c a.cpp",
        "clang-19 --target=x86_64-windows-msvc -c a.cpp -o b.o",
        files={"a.cpp": CPP},
    )
    real, chance = [*symbol_sizes(sources / "a.o"), *symbol_sizes(sources / "b.o")], random.Random(3)
    real += [
        "_RNvMNtCs1a_3art6shapesINtB2_6SquaremE4area",
        "_ZN3art25_$LT$a$u20$as$u20$b$GT$17h0123456789abcdefE",
    ]
    names = set()
    for _ in range(3000):
        name, at = chance.choice(real), chance.randrange(2, 30)
        names.add(
            name[:at]
            + chance.choice(["", "<", ")", "9", "S_", "I", "E", "é", "$", " "])
            + name[at + chance.randrange(2) :]
        )
    path = object_with(tmp_path, sorted(names))
    for source in ("symbols", "fullsymbols"):
        assert sum(within(path, ".text", source).values()) == len(names)


@pytest.mark.needs_compiler
def test_the_command_shows_many_names_as_the_library_does(tmp_path):
    """Past 50,000 names the command demangles in a fork, and the library never does."""
    new, old = (
        object_with(
            tmp_path / str(first),
            [
                f"_ZN3geo7work{n // 2:03x}E{'il'[n % 2]}" if n < 8000 else f"_Z7f{n:06}v.llvm.{first}"
                for n in range(first, 60_000)
            ],
        )
        for first in (0, 1000)
    )
    for arguments, options in (([], {}), (["--", old], {"base": old})):
        shown = trimtab("size", "-d", "symbols", "-n", 0, "--json", "-", new, *arguments).json["rows"]
        expected = api.size(new, sources="symbols", rows=0, **options).rows
        assert [(row["name"], row["filesize"]) for row in shown] == [
            (row.name, row.filesize) for row in expected
        ]
        assert "geo::work000()" in [row["name"] for row in shown]

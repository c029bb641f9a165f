"""Small real binaries of every format, each built when a test first asks for it."""

import sys
import zipfile
from functools import cached_property
from pathlib import Path

from support import nvcc, output_of

TOOLS = Path(sys.executable).parent


def steps(count):
    return "".join(f"  x = x * {2 * n + 3} + (sink >> {n % 13});\n  sink = x;\n" for n in range(count))


# No C library is used, so these link for any target.
SOURCES = {
    "lib/engine.c": f"""
volatile unsigned sink;
const unsigned char lookup[3000] = {{1, 2, 3}};
char zeros[5000];
__attribute__((noinline)) unsigned heavy(unsigned x) {{
{steps(80)}  return x + lookup[x % 3000] + zeros[x];
}}
""",
    "lib/util/light.c": f"""
extern volatile unsigned sink;
__attribute__((noinline)) static unsigned hidden(unsigned x) {{\n{steps(8)}  return x;\n}}
__attribute__((noinline)) unsigned light(unsigned x) {{\n{steps(20)}  return hidden(x) + 1;\n}}
""",
    "main.c": """
unsigned heavy(unsigned), light(unsigned);
int entry(int count) { return heavy(count) + light(count); }
#ifndef BARE
int main(int count, char **words) { return entry(count); }
#endif
""",
}
UNITS = {"heavy": "lib/engine.c", "light": "lib/util/light.c", "hidden": "lib/util/light.c"}

HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "=1+cmd|calc",
    "-2",
    "@team",
    'a,"b"',
    "[x](y) *z* `c`",
    "two\nlines",
    "tab\tbed",
    "\x1b[2Jwiped\u202e",
]

KERNELS = """
__global__ void scale(float *x, float k) { x[threadIdx.x] *= k; }
__global__ void smooth(float *x) { for (int i = 0; i < 40; i++) x[i] = sinf(x[i + 1]) + x[threadIdx.x]; }
"""

WEIGHTS = "".join(f"{n * 7919 % 251:02x}00803f" for n in range(64 * 64))
MODEL = f"""
func.func @forward(%x: tensor<8x64xf32>) -> tensor<8xf32> {{
  %w = arith.constant dense<"0x{WEIGHTS}"> : tensor<64x64xf32>
  %zero = arith.constant dense<0.0> : tensor<8x64xf32>
  %y = linalg.matmul ins(%x, %w : tensor<8x64xf32>, tensor<64x64xf32>)
      outs(%zero : tensor<8x64xf32>) -> tensor<8x64xf32>
  %kept = util.optimization_barrier %y : tensor<8x64xf32>
  %sums = arith.constant dense<0.0> : tensor<8xf32>
  %z = linalg.reduce {{ arith.addf }} ins(%kept : tensor<8x64xf32>)
      outs(%sums : tensor<8xf32>) dimensions = [1]
  return %z : tensor<8xf32>
}}
"""
_LOCAL = "--iree-hal-target-device=local --iree-hal-local-target-device-backends="
_CPU = f"{_LOCAL}llvm-cpu --iree-llvmcpu-target-cpu=generic"
IREE_TARGETS = {
    "cpu": _CPU,
    "cpu-no-symbols": f"{_CPU} --iree-llvmcpu-debug-symbols=false",
    "cpu-no-zip": f"{_CPU} --iree-vm-emit-polyglot-zip=false",
    "vmvx": f"{_LOCAL}vmvx",
    "vulkan": "--iree-hal-target-device=vulkan",
    "cuda": "--iree-hal-target-device=cuda",
    "hip": "--iree-hal-target-device=hip --iree-rocm-target=gfx1100",
    "metal": "--iree-hal-target-device=metal --iree-metal-compile-to-metallib=false",
}


def build(folder, *commands, files=SOURCES):
    """Runs commands, split at spaces, among the sources. SOURCES in one stands for them all."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    for command in commands:
        output_of(*command.replace("SOURCES", " ".join(SOURCES)).split(), cwd=folder)
    return folder


def cross(target):
    return f"clang-19 --target={target} -DBARE -O1 -g -nostdlib -fuse-ld=lld"


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


class Samples:
    def __init__(self, root):
        self._root = root

    def _made(self, name, *commands, **files):
        folder = self._root / name.replace(".", "_")
        return folder / name if (folder / name).exists() else build(folder, *commands, **files) / name

    @property
    def program(self):
        return self._made("app", "gcc -O1 -g SOURCES -o app")

    @property
    def lto(self):
        return self._made("lto", "gcc -O2 -g -flto SOURCES -o lto")

    @property
    def dwarf4(self):
        return self._made("old", "clang-19 -O1 -gdwarf-4 -ffunction-sections SOURCES -o old")

    @property
    def compressed(self):
        return self._made("zstd", "clang-19 -O1 -g -gz=zstd -fuse-ld=lld SOURCES -o zstd")

    @property
    def stripped(self):
        return self._made("lib.so", "gcc -O1 -DBARE -fPIC -shared -s SOURCES -o lib.so")

    @property
    def object(self):
        return self._made("engine.o", "clang-19 -O1 -g -c lib/engine.c")

    @property
    def big_endian(self):
        return self._made("ppc", f"{cross('powerpc-linux-gnu')} -static -Wl,-e,entry SOURCES -o ppc")

    @property
    def aarch64(self):
        return self._made("arm.so", f"{cross('aarch64-linux-gnu')} -fPIC -shared SOURCES -o arm.so")

    @property
    def archive(self):
        return self._made("lib.a", "gcc -O1 -g -c SOURCES", "ar rcs lib.a engine.o light.o")

    @property
    def windows(self):
        return self._made(
            "app.dll",
            "clang-19 --target=x86_64-windows-gnu -DBARE -O1 -g -c SOURCES",
            "lld-link-19 /dll /noentry /debug:dwarf /export:heavy /export:light /out:app.dll"
            " engine.o light.o main.o",
        )

    @property
    def coff(self):
        return self._made("coff.obj", "clang-19 --target=x86_64-windows-msvc -O1 -c lib/engine.c -o coff.obj")

    def macos(self, arch="arm64"):
        return self._made(
            f"{arch}.dylib",
            f"clang-19 --target={arch}-apple-macos12 -DBARE -O1 -g -c SOURCES",
            f"ld64.lld-19 -dylib -arch {arch} -platform_version macos 12 12 -o {arch}.dylib"
            " engine.o light.o main.o",
            f"dsymutil-19 {arch}.dylib",
        )

    @property
    def macos_object(self):
        return self.macos().with_name("engine.o")

    @property
    def fat(self):
        return self._made("fat", f"llvm-lipo-19 -create {self.macos()} {self.macos('x86_64')} -output fat")

    @property
    def wasm(self):
        return self._made(
            "app.wasm",
            "clang-19 --target=wasm32 -DBARE -O1 -g -c SOURCES",
            "wasm-ld-19 --no-entry --export=entry engine.o light.o main.o -o app.wasm",
        )

    @property
    def wasm_object(self):
        return self.wasm.with_name("engine.o")

    @cached_property
    def wheel(self):
        members = {"pack/core.so": self.stripped.read_bytes(), "pack/__init__.py": "import core\n" * 50}
        return zipped(self._root / "pack-1.0-py3-none-any.whl", members)

    @property
    def cuda(self):
        codes = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]"
        return self._made("k.o", f"{nvcc()} {codes} -c k.cu", files={"k.cu": KERNELS})

    def iree(self, target="cpu"):
        command = f"{TOOLS}/iree-compile {IREE_TARGETS[target]} m.mlir -o {target}.vmfb"
        return self._made(f"{target}.vmfb", command, files={"m.mlir": MODEL})

    @property
    def hostile(self):
        """An object whose symbols have the names in HOSTILE."""
        path = self._root / "hostile.o"
        if not path.exists():
            marks = [f"name{number}_".ljust(len(name.encode()), "x") for number, name in enumerate(HOSTILE)]
            assembly = "".join(f"{mark}: .fill 500\n.size {mark},500\n" for mark in marks)
            data = self._made("plain.o", "gcc -c plain.s", files={"plain.s": assembly}).read_bytes()
            for mark, name in zip(marks, HOSTILE, strict=True):
                data = data.replace(mark.encode(), name.encode().ljust(len(mark), b"\0"))
            path.write_bytes(data)
        return path

"""Cortex-M firmware, built by bare-metal GCC and Clang."""

import shutil
from pathlib import Path

import pytest
from support import output_of

GCC = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb"
CLANG = "clang-19 --target=thumbv7em-none-eabi -mcpu=cortex-m4"
MAKEFILE = """\
CC = {cc}
CFLAGS = -O2
OBJECTS = boot.o motor.o
board.bin: board.elf
\tarm-none-eabi-objcopy -O binary $< $@
board.elf: $(OBJECTS)
\t$(CC) $(CFLAGS) -nostdlib -T board.ld -Wl,-Map=board.map $(OBJECTS) -o $@
%.o: %.s
\t$(CC) -c $< -o $@
"""
SCRIPT = """\
MEMORY {{ ROM (rx) : ORIGIN = 0x10000, LENGTH = 128K  SRAM (rw) : ORIGIN = 0x20000000, LENGTH = 32K }}
{entry}
SECTIONS {{
  {code} > ROM
  .data : {{ *(.data*) }} > SRAM AT > ROM
  .bss (NOLOAD) : {{ *(.bss*) }} > SRAM
  /DISCARD/ : {{ *(.ARM.exidx*) *(.comment) }}
}}
"""
APART = ".vectors : { KEEP(*(.vectors)) } > ROM\n  .text : { *(.text*) *(.rodata*) }"
JOINED = ".text : { *(.vectors) *(.text*) *(.rodata*) }"
BOOT = """\
void spin(void), on_timer(void);
void on_reset(void) { spin(); }
__attribute__((%ssection(".vectors")))
void (*const table[8])(void) = {(void *)0x20008000, on_reset, [7] = on_timer};
"""
BOOT_IN_ASSEMBLY = """\
.syntax unified
.thumb
.section .vectors, "a"
.word 0x20008000, on_reset, 0, on_timer
.text
.global on_reset
.thumb_func
on_reset: bl spin
"""
MOTOR = """\
#define DUTY (*(volatile unsigned *)0x40001000)
volatile unsigned speeds[100], limit = 7;
const char spare_curve[600] = {1};
static const char curve[1000] = {3, 1, 4, [999] = 1};
void on_timer(void) { DUTY = curve[DUTY % 1000] * limit; }
void spin(void) { for (unsigned i = 0;; i++) speeds[i % 100] = DUTY; }
"""


def as_firmware(project, cc=GCC, code=APART, entry="ENTRY(on_reset)", used=True, tables="", **keys):
    (project.root / "CMakeLists.txt").unlink()
    files = {"Makefile": MAKEFILE.format(cc=cc), "board.ld": SCRIPT.format(entry=entry, code=code)}
    project.write(files | {"boot.c": BOOT % ("used, " * used), "motor.c": MOTOR})
    project.config(tables, **{"compiler": None, "targets": ["board.elf"], **keys})


def flash_and_ram(path):
    text, data, zeros = map(int, output_of("arm-none-eabi-size", path).splitlines()[1].split()[:3])
    return text + data, data + zeros


@pytest.fixture(params=[GCC, CLANG], ids=["gcc", "clang"])
def cc(request):
    return request.param


@pytest.mark.sweep_for(cc=CLANG)
def test_the_baseline_is_the_image_that_make_gives(project, cc, tmp_path):
    as_firmware(project, cc)
    copy = shutil.copytree(project.root, tmp_path / "by-hand")
    output_of("make", cwd=copy)
    output_of(
        "arm-none-eabi-objcopy", "-O", "binary", project.build("release").shipped("release"), copy / "ours"
    )
    assert (copy / "ours").read_bytes() == (copy / "board.bin").read_bytes()


def test_the_verdict_rests_on_flash_and_each_report_gives_it(project, cc):
    as_firmware(project, cc)
    result = project.evaluate("lto,size")
    (flash, ram), (before, _) = (flash_and_ram(result.shipped(name)) for name in ("size", "release"))
    for profile in (result.built("lto"), result.built("size")):
        assert (profile["decision"], profile["linker"]) == ("offer", None)
    assert flash < before - 600
    assert result["size"]["credited_ratio"] == pytest.approx(flash / before)
    assert result["size"]["size_ratio"] > 0.9 > result["size"]["credited_ratio"]
    assert "smaller in flash" in result["size"]["why"]
    page = Path(result.json["report"])
    shown = project.run("evaluate", "--profiles", "size").stdout
    for text in (shown, page.read_text(), page.with_name("report.md").read_text()):
        assert f"flash {flash:,}" in text
        assert f"RAM {ram:,}" in text


@pytest.mark.parametrize("artifacts", [pytest.param(["board.elf"], marks=pytest.mark.sweep), ["board.bin"]])
def test_lto_that_drops_the_vector_table_is_rejected(project, artifacts):
    as_firmware(project, used=False, targets=["board.bin"], artifacts=artifacts)
    verdict = project.evaluate("lto").built("lto")
    assert verdict["decision"] == "reject"
    assert "no longer has the section .vectors" in verdict["why"]
    assert "__attribute__((used))" in verdict["why"]


@pytest.mark.sweep_for(cc=CLANG)
@pytest.mark.sweep_for(entry="")
@pytest.mark.parametrize("entry", ["ENTRY(on_reset)", ""])
def test_dropping_a_table_with_no_name_and_no_keep_is_rejected(project, cc, entry):
    as_firmware(project, cc, code=JOINED, entry=entry, tables="[profile.os]\nknobs = { opt = 's' }")
    (project.root / "boot.c").unlink()
    project.write({"boot.s": BOOT_IN_ASSEMBLY})
    result = project.evaluate("size-nolto,os")
    assert result.built("size-nolto")["decision"] == "reject"
    assert result.built("os")["decision"] in ("defer", "offer")


@pytest.mark.sweep
def test_a_handler_that_gives_way_to_its_weak_default_is_named(project):
    as_firmware(project)
    default = (
        'void ignore(void) { for (;;) {} }\nvoid on_timer(void) __attribute__((weak, alias("ignore")));\n'
    )
    lost = "#ifdef __OPTIMIZE_SIZE__\n#define on_timer unused\n#endif\n"
    project.write({"boot.c": default + BOOT % "used, ", "motor.c": lost + MOTOR})
    result = project.evaluate("lto,size-nolto")
    assert result["lto"]["decision"] == "offer"
    assert "no longer has on_timer in the vector table" in result["size-nolto"]["why"]


@pytest.mark.sweep
def test_a_file_and_its_image_count_once_and_more_ram_is_a_cost(project):
    as_firmware(project, targets=["board.bin"], artifacts=["board.elf", "board.bin"])
    deeper = "#ifdef __OPTIMIZE_SIZE__\n#define DEPTH 900\n#else\n#define DEPTH 100\n#endif\n"
    project.write({"motor.c": deeper + MOTOR.replace("speeds[100]", "speeds[DEPTH]")})
    result = project.evaluate("size")
    flash, ram = flash_and_ram(result.shipped("release"))
    assert f"flash {flash:,}" in Path(result.json["report"]).read_text()
    assert f"raises the static RAM from {ram} to 3,604 bytes" in result["size"]["why"]


@pytest.mark.sweep
def test_a_script_that_needs_the_projects_symbols_still_gets_its_profiles(project):
    as_firmware(project, entry='ENTRY(on_reset)\nASSERT(DEFINED(on_timer), "no timer")')
    assert project.build("size").built("size")["knobs"]["lto"] == "full"


@pytest.mark.sweep_for(cc=CLANG)
def test_tune_saves_flash_and_keeps_the_vector_table(project, cc):
    as_firmware(project, cc, used=False)
    tuning = project.run("tune", "--goal", "size", "--builds", "4", "--json", "-").json
    winner, baseline = (tuning[name]["artifacts"][0] for name in ("winner", "baseline"))
    assert winner["loaded_bytes"] <= baseline["loaded_bytes"] - 600
    assert " table\n" in output_of("arm-none-eabi-nm", winner["debug"])
    assert "| Flash |" in Path(tuning["report"]).with_name("report.md").read_text()


def test_budgets_see_flash_and_ram_grow_inside_the_files_padding(project):
    budget = '[[budget]]\nartifact = "board.elf"\nmax_growth = "1%"\n'
    as_firmware(project, tables=budget)
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "-m", "first"]):
        output_of(*git, *words, cwd=project.root)
    project.write({"motor.c": MOTOR.replace("[600]", "[900]").replace("speeds[100]", "speeds[200]")})
    check = ["history", "check", "--base", "HEAD", "--json", "-"]
    assert 'measure = "loaded"' in project.run(*check).json["warnings"][0]
    tables = f'{budget}measure = "loaded"\n{budget}measure = "memory"\n'
    project.config(tables, compiler=None, targets=["board.elf"])
    assert [each.partition(",")[0] for each in project.run(*check, status=1).json["failures"]] == [
        "loaded/release/board.elf grew by 300 bytes",
        "memory/release/board.elf grew by 400 bytes",
    ]


@pytest.mark.sweep
def test_a_profile_is_adopted(project):
    as_firmware(project, compiler="arm-none-eabi-gcc")
    project.write({"Makefile": MAKEFILE.format(cc="arm-none-eabi-gcc").replace("-O2", "-O2 -mcpu=cortex-m4")})
    assert project.run("adopt", "--profile", "size", "--json", "-").json["verification"]["problems"] == []

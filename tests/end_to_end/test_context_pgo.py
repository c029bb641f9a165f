"""Context-sensitive PGO: a second training, in trimtab's builds and in adopted ones."""

import pytest
import samples
from support import TRAIN

from trimtab.toolchain.elf import code_digest

# The branch goes one way for each caller, so only counts for each inlined copy tell which.
MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
unsigned step(unsigned), rare(unsigned);
volatile int one = 1, zero = 0;
static unsigned pick(unsigned x, int which) {
  return which ? step(step(x) ^ rand()) + step(x + 9) : step(x * 3) - step(rand() + x);
}
__attribute__((noinline)) unsigned left(unsigned x) { return pick(x, one); }
__attribute__((noinline)) unsigned right(unsigned x) { return pick(x, zero); }
int main(int count, char **words) {
  unsigned value = 1;
  for (int i = count > 1 ? atoi(words[1]) : 1; i; i--) value += left(value) + right(i);
  printf("%u\n", value);
}
"""
TABLES = f"""{TRAIN}[tests]\nrunner = "none"
[profile.context]\nextends = "pgo"\nknobs.pgo_context = true
[profile.linked]\nextends = "context"\nknobs.merge_strings = true
[profile.plain]\nknobs.pgo = true
[profile.no-lto]\nextends = "plain"\nknobs.pgo_context = true
"""


def test_it_changes_the_code_and_shares_both_trainings(project):
    project.write({"main.c": MAIN})
    project.config(TABLES)
    found = project.build("pgo,context,linked,plain,no-lto")
    code = {name: code_digest(found.shipped(name)) for name in ("pgo", "context", "plain", "no-lto")}
    assert len(set(code.values())) == 4
    assert "A second training counted" in str(found["context"]["proof"])
    assert found["context"]["warnings"] == found["no-lto"]["warnings"] == []
    folders = sorted(each.name for each in project.root.glob(".trimtab/profiles/*instrumented"))
    assert folders == [
        "context.reinstrumented",
        "no-lto.reinstrumented",
        "pgo.instrumented",
        "plain.instrumented",
    ]

    saved = project.build("context", "--use-training", found["context"]["training"]["path"])
    assert code_digest(saved.shipped("context")) == code["context"]
    refused = project.build("context", "--use-training", found["pgo"]["training"]["path"], status=1)
    assert "trained without pgo_context" in refused["context"]["reason"]
    assert project.build("context", "--compiler", "gcc", status=3)["context"]["status"] == "skipped"


@pytest.mark.sweep
@pytest.mark.parametrize("system", ["cmake", "make", "meson"])
def test_an_adopted_build_trains_twice_too(project, system):
    project.write({"main.c": MAIN})
    project.config(TABLES) if system == "cmake" else getattr(samples, f"as_{system}")(project, TABLES)
    adoption = project.run("adopt", "--profile", "context", "--force", "--json", "-").json
    assert adoption["verification"]["artifacts"][0]["same_code"], adoption["verification"]

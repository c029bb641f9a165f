"""What all the pages share, in Chromium and in Firefox."""

import shutil
import tarfile
from pathlib import Path

import msgspec
import numpy as np
import pytest
from browser import PHONE, watched_page
from history.records import made, store_with
from msgspec.structs import replace
from pages.firefox import firefox_page
from support import trimtab

from trimtab.base.model.evaluation import Evaluation
from trimtab.base.model.tuning import KnobWorth, Tuning, TuningTrial
from trimtab.report.files import save_report, save_tuning
from trimtab.report.markdown import evaluation_markdown
from trimtab.report.size.words import growth_in_words

LONG = "a_benchmark_whose_name_has_no_place_to_break_</textarea>_" * 2

# Text that a phone would cut off, or show too small. Only rank's wide tables may scroll sideways.
FAULTS = """[...document.querySelectorAll("body *")].filter((each) => {
  if (!each.checkVisibility() || each.closest(".ranked, .heat") || !each.textContent.trim()) return false;
  const box = each.getBoundingClientRect(), { a = 1, b = 0 } = each.getScreenCTM?.() ?? {};
  const size = Math.hypot(a, b) * parseFloat(getComputedStyle(each).fontSize);
  return box.width && (box.left < 0 || box.right > innerWidth || size < 10);
}).map((each) => each.outerHTML.slice(0, 120))"""
LOOK = """["body", "header", ".soft"].map((name) => {
  const { fontFamily, fontSize, color, backgroundColor } = getComputedStyle(document.querySelector(name));
  return [fontFamily, fontSize, color, backgroundColor].join();
}).join()"""


@pytest.fixture(scope="module")
def evaluation():
    """A released report, with BOLT and more benchmarks made up from it."""
    with tarfile.open(Path(__file__).parents[1] / "released/b3dfa5f/work-folder.tar.xz") as folder:
        found = msgspec.json.decode(
            folder.extractfile("./.trimtab/report/report.json").read(), type=Evaluation
        )
    lto = found.profiles[1]
    lto.comparisons += [replace(lto.comparisons[0], name=f"{LONG}{n}", ratio=1 + n / 100) for n in range(20)]
    found.profiles.append(
        replace(
            lto, name="bolt", credited_ratio=1.4, reference="lto", reference_comparisons=lto.comparisons[:1]
        )
    )
    found.warnings = [LONG] * 30
    return found


@pytest.fixture(scope="module")
def pages(tmp_path_factory, evaluation):
    root = tmp_path_factory.mktemp("pages")
    paths = {
        name: root / name / "index.html"
        for name in ("evaluation", "tune", "advise", "size", "rank", "dashboard")
    }
    save_report(replace(evaluation, report=str(paths["evaluation"])))
    trial = TuningTrial(
        name="release", knobs={}, choices=[], parent="", change="", outcome="kept", bytes=900, ratio=1
    )
    baseline, winner = evaluation.profiles[:2]
    save_tuning(
        Tuning(
            project=LONG,
            goal="size",
            max_slowdown=0.03,
            max_growth=0.1,
            allowed=[],
            is_timed=True,
            baseline=baseline,
            winner=winner,
            judged=[winner],
            recipe=[KnobWorth(knob="lto", value="full", bytes=-200, loaded_bytes=-180)],
            trials=[trial, replace(trial, name="lto", change="lto = full", why=LONG, bytes=700, ratio=0.9)],
            best_trial="lto",
            report=str(paths["tune"]),
        )
    )
    np.save(root / "w.npy", np.diag(0.7 ** np.arange(64)).astype(np.float32))
    for command, file in (
        ("advise", shutil.which("env")),
        ("size", shutil.which("env")),
        ("rank", root / "w.npy"),
    ):
        trimtab(command, file, "--html", paths[command])
    records = [made(n, {f"size/release/{LONG}": 1000 + n // 3}, title=LONG) for n in range(9)]
    store = store_with(root / "h.db", records)
    trimtab("history", "dashboard", "--store", store, "--output", root / "dashboard", cwd=root)
    return paths


@pytest.mark.needs_compiler_for(browser=firefox_page)  # not for a compiler: it is too slow for `make check`
@pytest.mark.parametrize("browser", [watched_page, firefox_page], ids=["chromium", "firefox"])
def test_each_page_fits_a_phone_shares_one_look_and_works(pages, browser):
    with browser() as page:
        page.set_viewport_size(PHONE)
        looks, faults = set(), {}
        for name, path in pages.items():
            page.goto(path.as_uri())
            looks.add(page.evaluate(LOOK))
            faults[name] = page.evaluate(FAULTS)[:3]
        assert faults == {name: [] for name in pages}
        assert (len(looks), page.evaluate("innerWidth")) == (1, 390)

        def wait_for(selector, text):
            page.wait_for_function(
                f"() => document.querySelector('{selector}').textContent.includes('{text}')"
            )

        page.click("#ends")
        wait_for("#point", "From 1,000 bytes to 1,002 bytes")
        page.go_back()
        wait_for("#point", "Click a point")

        page.goto(pages["size"].as_uri() + "#in=.text")
        page.type("#search", "no such name")
        wait_for("#summary", "Nothing matches.")
        wait_for("#trail", "All.text")

        page.goto(pages["evaluation"].as_uri())
        page.click("#copy")
        wait_for("#copy", "Copied")
        page.evaluate(
            "void Object.assign(document.getElementById('markdown'), { value: '', readOnly: false })"
        )
        page.press("#markdown", "Control+v")
        pasted = page.evaluate("document.getElementById('markdown').value")
        assert pasted == pages["evaluation"].with_name("report.md").read_text()


def test_the_markdown_opens_to_one_screen_and_says_what_it_is_against(evaluation):
    shown, _, folded = evaluation_markdown(evaluation).partition("<details>")
    assert shown.count("\n") + shown.count("<br>") < 25
    assert "in the table is against release. bolt starts from lto" in shown
    assert "<summary>30 warnings</summary>" in folded
    assert all(each.endswith("</details>") for each in map(str.strip, folded.split("<details>")))


def test_a_large_change_has_all_its_digits():
    assert [growth_in_words(each, 100) for each in (50, 1100, 250_000)] == ["+50%", "+1,100%", "+250,000%"]

"""The dashboard in Chromium, and users' text in every form of history."""

import re

import pytest
from browser import PHONE, watched_page
from history.records import made, revision, store_with
from history.repositories import SIZE
from msgspec.structs import replace
from playwright.sync_api import expect
from support import trimtab

HOSTILE = "</script><img src=x onerror=alert(1)> [red]*a*[/] | @team \x1b[2J"


def shown(page):
    return page.locator("figure:visible b").all_inner_texts()


def click(page, metric, share):
    """At a share of the way from the first revision to the last."""
    canvas = page.get_by_role("img", name=metric, exact=True)
    canvas.scroll_into_view_if_needed()
    page.wait_for_function("canvas => canvas.chart.placeAt", arg=canvas.element_handle())
    canvas.click(position={"x": 68 + share * (canvas.bounding_box()["width"] - 86), "y": 60})
    return page.locator("#point")


def has_colour(page, metric, name):
    return page.get_by_role("img", name=metric, exact=True).evaluate(
        """(canvas, name) => {
          const pen = canvas.getContext("2d"), { data } = pen.getImageData(0, 0, canvas.width, canvas.height);
          const wanted = getComputedStyle(canvas).getPropertyValue(name).match(/\\w\\w/g);
          const near = (at) => wanted.every((each, part) => Math.abs(data[at + part] - `0x${each}`) < 6);
          return data.some((_, at) => at % 4 === 0 && data[at + 3] > 100 && near(at));
        }""",
        name,
    )


def test_a_point_gives_its_commit_and_its_size_diff(repo, tmp_path):
    repo.config("""
        [history]
        profiles = ["release", "size"]
        [[budget]]
        artifact = "app"
        profile = "release"
        max = "70 KiB"
        [footprint]
        app = "app"
        build_types = ["Release", "MinSizeRel"]
    """)
    revisions = [*repo.commits(4, "oops", 4), repo.commit(HOSTILE, kib=68)]
    repo.history("backfill", "HEAD")
    repo.history("dashboard", "--output", tmp_path / "built")
    site = (tmp_path / "built").rename(tmp_path / "moved")
    with watched_page() as page:
        page.goto((site / "index.html").as_uri())
        point = click(page, SIZE, 1)
        expect(point.locator("td")).to_have_text(["table.c", "+65,536", "table", "+65,536"])
        for text in (revisions[3], "<img src=x onerror=alert(1)>", "over its budget"):
            expect(point).to_contain_text(text)
        assert page.locator("img").count() == 0
        assert [has_colour(page, SIZE, each) for each in ("--warn", "--reject", "--ship")] == [
            True,
            True,
            False,
        ]
        page.keyboard.press("ArrowLeft")
        expect(point).to_contain_text(f"No change since {revisions[0][:10]}, 2 commits before")
        page.keyboard.press("ArrowLeft")
        expect(point).to_contain_text("A gap. It does not build")

        page.select_option("#profile", "size")
        assert shown(page) == ["size/size/app", "build/size"]
        page.select_option("#profile", "")
        page.select_option("#cell", "MinSizeRel")
        assert shown(page) == ["footprint/release/MinSizeRel"]
        expect(click(page, "footprint/release/MinSizeRel", 1)).to_contain_text("table.c")

    (site / "index.html").write_text("the user's own")
    assert "overwritten" in repo.history("dashboard", "--output", site, status=2).stderr


def test_a_long_history_zooms_and_a_click_finds_the_step(tmp_path):
    records = [
        made(n, {SIZE: 1000 + 500 * (n >= 2001), HOSTILE: 1}, title=f"Commit {n}") for n in range(4000)
    ]
    trimtab(
        "history",
        "dashboard",
        "--store",
        store_with(tmp_path / "h.db", records),
        "--output",
        tmp_path,
        cwd=tmp_path,
    )
    with watched_page() as page:
        page.goto((tmp_path / "index.html").as_uri())
        assert shown(page)[1].startswith("</script><img")
        expect(click(page, SIZE, 0.503).locator("h2")).to_have_text("Commit 2001")
        box = page.get_by_role("img", name=SIZE).bounding_box()
        page.mouse.move(box["x"] + 68, box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + 68 + (box["width"] - 86) / 10, box["y"] + 50)
        page.mouse.up()
        expect(click(page, SIZE, 1).locator("h2")).to_have_text(re.compile(r"Commit (39|40)\d"))
        page.select_option("#span", "100")
        expect(click(page, SIZE, 0).locator("h2")).to_have_text("Commit 3900")


def test_any_two_commits_are_compared_on_the_dashboard_and_by_diff(repo, tmp_path):
    first, second = repo.commits(4, 36)
    repo.git("tag", "v1.0", first)
    repo.write({"work.c": "const char more[8192] = {1};\nunsigned work(void) { return 0; }"})
    repo.commit("Add a table")
    last = repo.commit("Halve the first", kib=20)
    repo.history("backfill", "HEAD")
    repo.history("dashboard", "v1.0..HEAD", "--output", tmp_path, "--metric", SIZE)
    [diff] = repo.history("diff", first, last, "-d", "symbols", "--html", tmp_path / "diff.html").json[
        "diffs"
    ]
    exact = {row["name"]: row["filesize"] for row in diff["report"]["rows"] if row["filesize"]}
    with watched_page() as page:
        page.goto((tmp_path / "index.html").as_uri())
        assert page.locator("#steps button").all_inner_texts()[::2] == [last[:10], second[:10]]
        page.fill("#find", "v1.0")
        page.click("#steps button")
        page.click("#compare")
        page.fill("#find", last[:7])
        page.click("#steps button")
        for _ in ("as chosen", "from the address"):
            expect(page.locator("#point h2")).to_have_text("Across 3 commits")
            expect(page.locator("#point table")).to_have_count(2)
            cells = page.locator("#point table >> nth=1").locator("td").all_inner_texts()
            assert cells[:4] == ["table", "+16,384", "more", f"{exact['more']:+,} new"]
            shown = dict(
                zip(cells[::2], (int(each.split()[0].replace(",", "")) for each in cells[1::2]), strict=True)
            )
            assert sum(shown.values()) == diff["after"] - diff["before"]
            shown.pop("[all other rows]", None)
            assert shown.items() <= exact.items()
            page.reload()
        page.goto((tmp_path / "diff.html").as_uri())
        assert page.locator("#list tr >> nth=0").locator("td").all_inner_texts()[:2] == ["table", "+16,384"]


def test_a_sum_of_diffs_says_what_it_cannot_know(tmp_path):
    store = store_with(tmp_path / "h.db", [made(n, {SIZE: 1000 + 100 * n}) for n in range(4)])
    trimtab("history", "dashboard", "--store", store, "--output", tmp_path, cwd=tmp_path)
    cut = {"files": [], "symbols": [["a", 70, "new"], ["b", 20, "changed"], ["[2 Others]", 10, "changed"]]}
    whole = {"files": [], "symbols": [["b", 100, "changed"]]}
    with watched_page() as page:
        page.goto((tmp_path / "index.html").as_uri() + f"#base={revision(0)}")
        page.evaluate("receiveDiffs", [[1, 0, cut], [2, 0, whole]])
        point = click(page, SIZE, 2 / 3)
        expect(point.locator("td")).to_have_text(["b", "+120", "a", "+70", "[all other rows]", "+10"])
        expect(point).to_contain_text("may be off by up to 20 bytes")
        expect(click(page, SIZE, 1)).to_contain_text("+300 bytes (+30%).Its diff is not in this site.")

        page.go_back()
        expect(point).to_contain_text("+200 bytes")
        page.click("#compare")
        expect(point).to_contain_text("2023-11-14 22:13 UTC")
        ranges = [[0.99, 3.9], [998, 1002], [15_890, 16_110], [101, 599], [0.0012, 0.0049]]
        assert min(page.evaluate("all => all.map((each) => ticks(...each, false).length)", ranges)) >= 3

        page.set_viewport_size(PHONE)
        click(page, SIZE, 1)
        chart, panel = (page.locator(each).bounding_box() for each in ("figure", "#panel"))
        assert 0 <= chart["y"] < chart["y"] + chart["height"] <= panel["y"]
        page.click("#close")
        expect(point).to_be_hidden()


@pytest.mark.no_compiler
def test_a_range_has_the_step_that_its_first_commit_made(repo):
    ids = [repo.commit() for _ in range(24)]
    records = [
        made(n, {SIZE: 100 + 50 * (n >= 12) + (n >= 3), "time/release/b": 1 + (n >= 12)}) for n in range(24)
    ]
    store_with(
        repo.store,
        [
            replace(each, commit=replace(each.commit, revision=id))
            for each, id in zip(records, ids, strict=True)
        ],
    )
    for asked in ([f"{ids[11]}..HEAD"], [f"{ids[11]}..{ids[12]}"], ["--last", 12]):
        found = repo.history("show", *asked).json
        steps = [
            (each["revision"], each["since"], each["before"], each["after"]) for each in found["changes"]
        ]
        assert steps[0] == (ids[12], ids[11], 101, 151)
        assert steps[1:] == [(ids[12], ids[11], 1, 2)] * (len(found["revisions"]) > 1)
        assert found["revisions"][0]["revision"] == found["points"][0]["revision"] == ids[12]
    assert repo.history("show", f"{ids[12]}..HEAD").json["changes"] == []
    assert "Nothing is recorded" in repo.run("history", "show", "HEAD..HEAD").stdout


def test_titles_and_names_stay_text_in_the_terminal_and_in_markdown(repo):
    repo.config('[history]\nfiles = ["*.bin"]\n[[budget]]\nmetric = "file/*"\nmax_growth = "1%"')
    name = HOSTILE.replace("/", "") + "'; DROP TABLE commits; --.bin"
    for size in (10, 20):
        repo.write({name: "x" * size})
        repo.commit(HOSTILE)
        repo.history("record")
    assert list(repo.series(f"file/{name}").values()) == [10, 20]
    table = repo.run("history", "show").stdout
    assert "[red]*a*[/]" in table
    assert "\x1b" not in table
    for arguments, status in ((["check"], 1), (["diff", "HEAD~1"], 0)):
        done = repo.run("history", *arguments, "--markdown", "-", status=status)
        assert "DROP TABLE" in done.stdout
        assert not re.search(r"(?<!\\)<|@team|\x1b", done.stdout)
        assert "\x1b" not in done.stderr

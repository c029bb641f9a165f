"""Files that an earlier release wrote into a project must still be known as adopt's own."""

from trimtab.systems.adoption.patch import Patch

FORMAT_1 = "# Written by trimtab adopt (format 1; lto, pgo; b9e68e1bea3e). It keeps your edits.\ntext\n"


def planned(folder, content):
    (folder / "own").write_bytes(content.encode())
    patch = Patch(folder, ["lto", "pgo"])
    patch.own("own", "other text\n")
    return patch.files[0].action, patch.hazards


def test_format_1_is_updated_even_with_windows_line_ends(tmp_path):
    assert planned(tmp_path, FORMAT_1) == planned(tmp_path, FORMAT_1.replace("\n", "\r\n")) == ("update", [])


def test_a_later_format_is_left_alone(tmp_path):
    assert planned(tmp_path, FORMAT_1.replace("format 1", "format 2"))[1] == [
        "own was written by a newer trimtab."
    ]

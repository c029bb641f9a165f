import pytest

from trimtab.toolchain.arguments import overridden


@pytest.mark.parametrize(
    ("wanted", "actual", "lost"),
    [
        ("-Os", "-O3 -Os", {}),
        ("-Os", "-O3 -Os -O2", {"-Os": "-O2"}),
        ("-Os", "-Os -Oz", {}),
        ("-Os -O1", "-O3 -Os -O1", {}),
        ("-flto=auto", "-flto=auto -flto", {}),
        ("-flto=full", "-flto=full -flto=thin", {"-flto=full": "-flto=thin"}),
        ("-flto=full", "-O2", {"-flto=full": None}),
        ("-fprofile-use=a", "-fprofile-use=a -fno-profile-use", {"-fprofile-use=a": "-fno-profile-use"}),
        ("-DA=1", "-DA=1 -U A", {"-DA=1": "-UA"}),
        ("-UNDEBUG", "-DNDEBUG -UNDEBUG", {}),
        (
            "-Wl,--gc-sections",
            "-Wl,--gc-sections -Wl,-z,now,--no-gc-sections",
            {"-Wl,--gc-sections": "-Wl,--no-gc-sections"},
        ),
    ],
)
def test_the_last_flag_wins(wanted, actual, lost):
    assert overridden(wanted.split(), actual.split()) == lost

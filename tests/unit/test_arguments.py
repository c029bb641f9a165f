import pytest

from trimtab.toolchain.arguments import overridden


@pytest.mark.parametrize(
    ("wanted", "actual", "lost"),
    [
        ("-Os", "-O3 -Os", {}),
        ("-Os", "-O3 -Os -O2", {"-Os": "-O2"}),
        ("-Os", "-Os -Oz", {}),
        ("-Oz", "-Oz -Os", {"-Oz": "-Os"}),
        (
            "-march=haswell",
            "-march=haswell -mtune=generic -march=x86-64",
            {"-march=haswell": "-march=x86-64"},
        ),
        ("-mavx2 -fno-plt", "-mavx2 -fno-plt -mno-avx2 -fplt", {"-mavx2": "-mno-avx2", "-fno-plt": "-fplt"}),
        ("-fvisibility=hidden", "-fvisibility=hidden -fvisibility-inlines-hidden", {}),
        ("-fsanitize=address", "-fsanitize=address -fsanitize=undefined", {}),
        (
            "-fno-stack-protector",
            "-fno-stack-protector -fstack-protector-all",
            {"-fno-stack-protector": "-fstack-protector-all"},
        ),
        ("-mllvm -a -lm", "-mllvm -b -lm", {"-mllvm -a": None}),
        ("-Wl,-z,now", "-Xlinker -z -Xlinker now -z lazy", {"-Wl,-z now": "-Wl,-z lazy"}),
        ("-Wl,--icf=all", "-Wl,--icf=all,--icf=safe", {"-Wl,--icf=all": "-Wl,--icf=safe"}),
        ("-Cdebug-assertions=true -Clink-arg=-lm", "-C debug-assertions=on -C link-arg=-lm", {}),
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

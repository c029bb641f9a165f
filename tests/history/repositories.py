"""A real project in a real repository, whose size is set commit by commit."""

import clock
from support import Project, output_of

MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
extern const char table[];
unsigned work(void);
int main(int count, char **words) { printf("%u %s\n", table[count] + work(), __FILE__); return 0; }
"""
TARGETS = "add_executable(app main.c table.c work.c)"
SIZE = "size/release/app"


class Repository(Project):
    def __init__(self, root):
        super().__init__(root)
        (root / "core.c").unlink()
        self.write({"main.c": MAIN})
        self.set(kib=4, rounds=1)
        self.cmake(TARGETS)
        self.config()
        self.git("init", "--quiet", "--initial-branch=main")

    def config(self, tables="", **keys):
        super().config(tables, **{"compiler": "gcc", **keys})

    def git(self, *arguments):
        who = [
            "-c",
            "user.name=Tester",
            "-c",
            "user.email=tester@example.org",
            "-c",
            "protocol.file.allow=always",
        ]
        return output_of("git", *who, *arguments, cwd=self.root).strip()

    def set(self, kib=None, rounds=None, milliseconds=None):
        """`kib` may be text that doesn't compile. `milliseconds` are those of the fake clock."""
        if kib is not None:
            self.write({"table.c": f"const char table[{kib} * 1024] = {{1}};\n"})
        if rounds is not None:
            loop = (
                f"volatile unsigned x = 0; for (unsigned i = 0; i < {rounds}; i++) x = x * 3 + i; return x;"
            )
            self.write({"work.c": f"unsigned work(void) {{ {loop} }}\n"})
        if milliseconds is not None:
            body = f"unsigned work(void) {{ {clock.statement(milliseconds)} return 0; }}"
            self.write({"work.c": f"#include <stdio.h>\n#include <stdlib.h>\n{body}\n"})

    def commit(self, title="A change", **changes):
        self.set(**changes)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", title)
        return self.git("rev-parse", "HEAD")

    def commits(self, *sizes):
        return [self.commit(f"Make it {kib} KiB", kib=kib) for kib in sizes]

    def history(self, *arguments, **options):
        return self.run("history", *arguments, "--json", "-", **options)

    def series(self, metric=SIZE, *arguments):
        points = self.history("show", *arguments).json["points"]
        return {each["revision"]: each["value"] for each in points if each["metric"] == metric}

    def clone(self, root, *options):
        self.git("clone", "--quiet", *options, self.root.as_uri(), root)
        other = object.__new__(Repository)
        other.root = root
        return other

    @property
    def store(self):
        return self.root / ".trimtab/history/history.db"

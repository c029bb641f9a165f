import ast
from collections import defaultdict
from pathlib import Path

import trimtab


def test_no_class_name_is_defined_twice():
    places = defaultdict(list)
    for path in Path(trimtab.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(f"{path}:{node.lineno}")
    assert {name: each for name, each in places.items() if len(each) > 1} == {}

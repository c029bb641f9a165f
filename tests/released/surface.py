"""What users rely on, as the trimtab in this Python shows it. No internal module is named here."""

import dataclasses
import inspect
import json
import re
from importlib import import_module
from pathlib import Path

import msgspec
from released.fields import RELEASE
from support import TRAIN, trimtab

PROFILES = "release,lto,size,size-nolto,pgo,lean,bolt,asserts"


def recorded(name):
    return json.loads((RELEASE / f"{name}.json").read_text())


def help_of(command):
    return trimtab(*command.split(), "--help").stdout


def options(help_text):
    """By spelling: its choices, and whether it is required. No line may have been wrapped."""
    found = {}
    for line in help_text.splitlines():
        row = re.match(r"[│ ]+(\*?) *((?:--?[a-zA-Z][\w-]*,? )+)(\S*)", line + " ")
        if row:
            listed = re.search(r"\[choices: ([^]]*)\]", line)
            choices = listed[1].split(", ") if listed else re.findall(r"[a-z]+", row[3]) * ("|" in row[3])
            for spelling in row[2].replace(",", "").split():
                if spelling not in ("-h", "--help"):
                    found[spelling] = {"choices": choices, "required": bool(row[1])}
    return found


def flatten(schema):
    """A JSON Schema, by path: the types and values that it allows, its bounds, and its required keys."""
    definitions, found = schema.get("definitions") or schema.get("$defs"), {}

    def walk(node, path, within):
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            if within.count(name) < 2:  # a row's children are rows
                walk(definitions[name], path, (*within, name))
            return
        here = found.setdefault(path, {"allows": []})
        kinds = node.get("type", [])
        here["allows"] += [kinds] if isinstance(kinds, str) else kinds
        here["allows"] += [f"={each}" for each in node.get("enum", [])]
        here |= {key: node[key] for key in _BOUNDS if node.get(key) not in (None, [])}
        for each in node.get("anyOf", []) + node.get("allOf", []):
            walk(each, path, within)
        for key, each in node.get("properties", {}).items():
            walk(each, f"{path}.{key}", within)
        for index, each in enumerate(node.get("prefixItems", [])):
            walk(each, f"{path}[{index}]", within)
        for key, suffix in (("items", "[]"), ("additionalProperties", ".*")):
            if isinstance(node.get(key), dict):
                walk(node[key], path + suffix, within)

    walk(schema, "", ())
    return found


_BOUNDS = ("minimum", "exclusiveMinimum", "minItems", "maximum", "required")


def config_keys():
    return flatten(trimtab("schema").json)


def fields(kind):
    return {path: each["allows"] for path, each in flatten(msgspec.json.schema(kind)).items()}


def result_types():
    """Every class with a `format` number, wherever it lives."""
    package = Path(import_module("trimtab").__file__).parent
    for path in sorted(package.rglob("*.py")):
        if re.search(r"^ +format: int\b", path.read_text(), re.MULTILINE):
            name = ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
            for kind in vars(import_module(name)).values():
                is_data = dataclasses.is_dataclass(kind) or hasattr(kind, "__struct_fields__")
                if is_data and kind.__module__ == name and hasattr(kind, "format"):
                    yield kind


def parameters(function):
    return [
        {"name": each.name, "kind": each.kind.name}
        | ({} if each.default is each.empty else {"default": repr(each.default)})
        for each in inspect.signature(function).parameters.values()
    ]


def added_flags(project, compiler):
    """By profile. Where a work folder keeps its files is not released, so each path becomes PATH."""
    project.config(TRAIN, compiler=compiler)
    result = project.build(PROFILES + ",thinlto" * (compiler != "gcc"))
    return {
        each["name"]: {
            stage: " ".join(re.sub(r"=/.*", "=PATH", flag) for flag in each["flags"][stage])
            for stage in ("configure", "compile", "link", "bolt")
        }
        for each in result.json["profiles"]
    }

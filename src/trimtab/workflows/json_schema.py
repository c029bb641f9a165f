"""The form of trimtab.toml as a JSON Schema, made from the tables that read it."""

from typing import Any

import msgspec

from trimtab.base.config.footprint import FootprintTable
from trimtab.base.config.schema import ConfigFile
from trimtab.systems.registry import RUNNERS, SYSTEMS
from trimtab.toolchain.knobs import KNOBS


def json_schema() -> dict[str, Any]:
    _, tables = msgspec.json.schema_components(
        [ConfigFile, FootprintTable], ref_template="#/definitions/{name}"
    )
    top = tables.pop(ConfigFile.__name__)
    top["properties"]["footprint"] = {"$ref": f"#/definitions/{FootprintTable.__name__}"}
    knobs = {name: {"enum": list(each.values), "description": each.about} for name, each in KNOBS.items()}
    tables["ProfileTable"]["properties"]["knobs"] = {
        "type": "object",
        "properties": knobs,
        "additionalProperties": False,
    }
    tables["ProjectTable"]["properties"]["system"] = {"enum": sorted(SYSTEMS)}
    tables["SuiteTable"]["properties"]["runner"] = {"enum": sorted(RUNNERS)}
    # Editors' TOML support reads draft 7.
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "trimtab.toml"}
    return dict(_for_toml({**top, **head, "definitions": tables}))


def _for_toml(part: Any) -> Any:
    """TOML has no null: a key is simply left out. A table's defaults stand at its own keys."""
    if isinstance(part, list):
        return [_for_toml(each) for each in part if each != {"type": "null"}]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        return {"$ref": part["$ref"]}
    kept = {key: _for_toml(value) for key, value in part.items() if value is not None}
    only = kept.pop("anyOf")[0] if len(kept.get("anyOf", ())) == 1 else {}
    return kept | only

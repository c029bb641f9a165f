"""What Cargo says that it has built, which both its builder and its test runner read."""

from pathlib import Path

import msgspec

TEST_LISTING = "trimtab-tests.json"  # in the build folder


class Crate(msgspec.Struct):
    name: str
    kind: list[str]
    crate_types: list[str]
    src_path: str
    required_features: list[str] = msgspec.field(default_factory=list, name="required-features")


class CrateProfile(msgspec.Struct):
    opt_level: str
    test: bool


class CargoArtifact(msgspec.Struct):
    manifest_path: str
    target: Crate
    profile: CrateProfile
    filenames: list[str]
    executable: str | None = None


def read_artifacts(listing: Path) -> list[CargoArtifact]:
    """In a steady order: Cargo's is the order in which they finished."""
    found = msgspec.json.Decoder(CargoArtifact).decode_lines(listing.read_bytes()) if listing.exists() else []
    return sorted(found, key=lambda each: each.target.src_path)

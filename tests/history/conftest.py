import pytest
from history.repositories import Repository


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_BASE_REF", raising=False)
    return Repository(tmp_path / "a repo")

import pytest
from hypothesis import settings
from support import Project

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    for name in ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "PYTEST_ADDOPTS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(params=["clang-19", "gcc"])
def compiler(request):
    return request.param


@pytest.fixture
def wine_prefix(tmp_path_factory, monkeypatch):
    """Making one takes many seconds, so each worker keeps its own for all its tests."""
    monkeypatch.setenv("WINEPREFIX", str(tmp_path_factory.getbasetemp() / "wine"))

import pytest


@pytest.fixture(autouse=True)
def brief_measuring(monkeypatch):
    from webapp.oracles import library

    monkeypatch.setattr(library.keep, "__defaults__", (2_000,))

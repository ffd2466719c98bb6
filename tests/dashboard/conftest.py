import pytest


@pytest.fixture(autouse=True)
def brief_measuring(monkeypatch):
    from webapp.oracles import library

    for function in (library.keep, library.prepare):
        monkeypatch.setattr(function, "__defaults__", (2_000,))
    monkeypatch.setattr(library, "PAGE_STEPS", 2_000)

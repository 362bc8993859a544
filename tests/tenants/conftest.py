import pytest

from streamnb._tenants import given


@pytest.fixture(params=["logged", "folded"])
def any_size(request, monkeypatch):
    """Small tenants keep their shared samples in a log, and large ones in a table."""
    if request.param == "folded":
        monkeypatch.setattr(given, "_LONGEST_LOG", 2500)

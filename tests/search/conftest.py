import pytest

from memgov.gateway.index import stored
from memgov.store import indexing


@pytest.fixture(params=["cached", "exact", "hnsw"])
def way(request, monkeypatch):
    """Runs a test for each way of searching. In the last two, `acme.work()` indexes any scope that has been read."""
    if request.param != "cached":
        monkeypatch.setattr(indexing, "SMALL_SCOPE", 0)
        monkeypatch.setattr(indexing, "BACKLOG", 0)
    if request.param == "hnsw":
        monkeypatch.setattr(stored, "EXACT_UP_TO", 0)
    return request.param

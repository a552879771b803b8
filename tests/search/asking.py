from unittest import mock

from memgov.gateway.index import cache
from memgov.store import embedder
from memgov.store.pgvector import IS_INSTALLED
from memgov.store.search.building import update_index
from tests.world import body_of

OWN = "agent/bot"


def answer(caller, query, **more):
    hits = body_of(caller.post("/recall", query=query, **more))["results"]
    return [(hit["id"], hit["version"], hit["text"], hit["flagged"], round(hit["score"], 3)) for hit in hits]


def without_pgvector():
    """Within this, a read is that of a new process whose database has no pgvector, and so scores every entry."""
    return mock.patch.multiple(cache, _kept=type(cache._kept)(), _GENERAL=cache._GENERAL.replace(IS_INSTALLED, "false"))


def exhaustive(caller, query, **more):
    with without_pgvector():
        return answer(caller, query, **more)


def index(world, address=OWN, way="exact"):
    if way != "cached":
        sum(update_index(world.id, world.scope(address).id, embedder.current()))

import pytest

from memgov.cli import reindex
from memgov.cli.output import CannotRun
from memgov.store import embedder, hub, indexing
from memgov.store.models import IndexRow, StoredIndex, Vector
from memgov.tenancy.models import Tenant
from tests.search.asking import OWN, index
from tests.world import body_of


def test_reindexing_embeds_everything_with_the_new_model_and_shows_progress(acme, model, settings, monkeypatch, capsys):
    def models():
        with acme.inside():
            return sorted(Vector.objects.values_list("model", flat=True))

    acme.bot.remember("agent/bot", "A note.")
    acme.bot.remember("agent/bot", "# One\nFirst.\n# Two\nSecond.", kind="file", key="a.md")
    old = settings.MEMGOV_EMBEDDER
    settings.MEMGOV_EMBEDDER = new = str(
        hub.model_files(old, embedder.FILES)[1].parent
    )  # the same files under another name
    monkeypatch.setattr(Tenant.objects, "order_by", lambda _: Tenant.objects.filter(id=acme.id))
    assert reindex.reindex(prune=False).startswith("2 entries")
    assert (models(), "2/2" in capsys.readouterr().err) == (sorted([old, new] * 3), True)
    reindex.reindex(prune=True)
    assert (models(), acme.bot.recall("note", limit=1)) == ([new] * 3, ["A note."])
    settings.MEMGOV_EMBEDDER = embedder.OFF
    with pytest.raises(CannotRun, match="off"):
        reindex.reindex(prune=False)


def test_a_large_scope_is_searched_by_keyword_until_it_is_embedded_anew(acme, model, settings, monkeypatch):
    def search():
        reply = body_of(acme.bot.post("/recall", query="tea", scopes=[OWN]))
        return reply["search"], len(reply["results"]), "new embedding model" in (reply["notice"] or "")

    monkeypatch.setattr(indexing, "SMALL_SCOPE", 0)
    monkeypatch.setattr(Tenant.objects, "order_by", lambda _: Tenant.objects.filter(id=acme.id))
    for text in ("Likes tea.", "Drinks oolong."):
        acme.bot.remember(OWN, text)
    index(acme)
    settings.MEMGOV_EMBEDDER = new = str(hub.model_files(settings.MEMGOV_EMBEDDER, embedder.FILES)[1].parent)
    assert reindex.reindex_in_background().startswith("The workers will embed 2 entries")
    assert search() == ("keyword", 1, True)
    head = acme.scope(OWN).head
    acme.work()
    assert acme.scope(OWN).head > head  # which makes waiting cards be compared and replayed again
    assert search() == ("hybrid", 2, False)
    reindex.reindex(prune=True)
    with acme.inside():
        assert (StoredIndex.objects.get().model, IndexRow.objects.count()) == (new, 2)
    assert search() == ("hybrid", 2, False)

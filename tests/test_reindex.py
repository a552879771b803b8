import pytest

from memgov.cli import reindex
from memgov.cli.output import CannotRun
from memgov.store import embedder
from memgov.store.models import Vector
from memgov.tenancy.models import Tenant


def test_reindexing_embeds_everything_with_the_new_model_and_shows_progress(acme, model, settings, monkeypatch, capsys):
    def models():
        with acme.inside():
            return sorted(Vector.objects.values_list("model", flat=True))

    acme.bot.remember("agent/bot", "A note.")
    acme.bot.remember("agent/bot", "# One\nFirst.\n# Two\nSecond.", kind="file", key="a.md")
    old = settings.MEMGOV_EMBEDDER
    settings.MEMGOV_EMBEDDER = new = str(embedder.model_files(old)[1].parent)  # the same files under another name
    monkeypatch.setattr(Tenant.objects, "order_by", lambda _: Tenant.objects.filter(id=acme.id))
    assert reindex.reindex(prune=False).startswith("2 entries")
    assert (models(), "2/2" in capsys.readouterr().err) == (sorted([old, new] * 3), True)
    reindex.reindex(prune=True)
    assert (models(), acme.bot.recall("note", limit=1)) == ([new] * 3, ["A note."])
    settings.MEMGOV_EMBEDDER = embedder.OFF
    with pytest.raises(CannotRun, match="off"):
        reindex.reindex(prune=False)

"""Makes the vectors of the configured embedder ahead of the first read."""

from collections import defaultdict
from uuid import UUID

from django.conf import settings
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from memgov.cli.output import CannotRun, say
from memgov.core.tenant import in_tenant
from memgov.store import embedder
from memgov.store.models import Entry, Vector
from memgov.store.vectors import searched_texts, vectors_for
from memgov.tenancy.models import Tenant

BATCH = 100  # entries in one transaction, so a run that is stopped keeps what it has done


def _model() -> embedder.Embedder:
    name = settings.MEMGOV_EMBEDDER
    if name == embedder.OFF:
        raise CannotRun("The embedder is off, so there is nothing to index: set MEMGOV_EMBEDDER.")
    try:
        embedder.model_files(name, download=not embedder.is_on_disk(name))
    except Exception as error:  # the hub has errors of its own
        raise CannotRun(
            f"{name} is no folder or model with {' and '.join(embedder.FILES)}, or cannot be downloaded."
        ) from error
    if model := embedder.current():
        return model
    raise CannotRun(f"{name} could not be loaded: check MEMGOV_EMBEDDER.")


def reindex(*, prune: bool) -> str:
    model, total = _model(), 0
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as progress:
        for tenant in Tenant.objects.order_by("name"):
            with in_tenant(tenant.id):
                ids = list(Entry.objects.live().order_by("scope").values_list("id", flat=True))
            task = progress.add_task(tenant.name, total=len(ids))
            for done in range(0, len(ids), BATCH):
                batch = ids[done : done + BATCH]
                _index(tenant, batch, model)
                progress.advance(task, len(batch))
                if done and done % (10 * BATCH) == 0 and not progress.console.is_terminal:  # a log has no moving bar
                    say(f"{tenant}: {done:,} of {len(ids):,}")
            if prune:
                with in_tenant(tenant.id):
                    Vector.objects.exclude(model=model.name).delete()
            total += len(ids)
    return f"{total:,} entries are indexed with {model.name}."


def _index(tenant: Tenant, ids: list[UUID], model: embedder.Embedder) -> None:
    texts: dict[UUID, list[str]] = defaultdict(list)
    with in_tenant(tenant.id):
        for scope_id, text, kind in Entry.objects.filter(id__in=ids).values_list("scope", "text", "kind"):
            texts[scope_id] += searched_texts(text, kind)
        for scope_id, each in texts.items():
            vectors_for(each, scope_id=scope_id, embedder=model)

"""Compares a scope's live entries with each other for its review, as a card is compared with them."""

from uuid import UUID

from django.db.models import QuerySet

from corrections.checks.conflicts import NEAREST, relations_to
from corrections.comparison.inference import available_models
from corrections.models import ScopeComparison
from memgov.core import jobs
from memgov.core.models import Job
from memgov.core.tenant import in_tenant
from memgov.gateway.index import index_of
from memgov.gateway.nearest import Nearest
from memgov.gateway.question import Question
from memgov.store import embedder
from memgov.store.conditions import as_change, compete
from memgov.store.kinds import RECORDS
from memgov.store.models import Entry, Scope

COMPARE_ENTRIES = "entries.compare"
BATCH = 100
MOST_PAIRS = 5000
SURE = 0.6  # a higher strength than blocks a card, since an owner meets each false alarm again at every review


def _uncompared(scope_id: UUID) -> QuerySet[Entry]:
    done = ScopeComparison.objects.filter(scope=scope_id).values_list("change_seq", flat=True).first()
    plain = Entry.objects.live().filter(scope=scope_id, subject=None, triple__isnull=True).exclude(kind__in=RECORDS)
    return plain.filter(change_seq__gt=-1 if done is None else done).order_by("change_seq")


def queue_comparison(scope: Scope) -> None:
    is_queued = Job.objects.filter(name=COMPARE_ENTRIES, target=scope.id).exists
    if embedder.state() != "off" and _uncompared(scope.id).exists() and not is_queued():
        jobs.enqueue(COMPARE_ENTRIES, scope.id)


def conflicting_entries(scope: Scope) -> dict[tuple[UUID, int], list[tuple[UUID, int]]]:
    """Returns, for each version of an entry, the versions of others that it was found to conflict with."""
    found: dict[tuple[UUID, int], list[tuple[UUID, int]]] = {}
    for one, version, other, its in (
        ScopeComparison.objects.filter(scope=scope).values_list("pairs", flat=True).first() or ()
    ):
        found.setdefault((UUID(one), version), []).append((UUID(other), its))
        found.setdefault((UUID(other), its), []).append((UUID(one), version))
    return found


def compare_entries(scope_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        # Entries from before changes were numbered all have 0, so a batch must not end among equals.
        last = max(_uncompared(scope_id).values_list("change_seq", flat=True)[:BATCH], default=-1)
        entries = list(_uncompared(scope_id).filter(change_seq__lte=last))
        nearest = Nearest(index_of(Scope.objects.get(id=scope_id)))
    models, pairs = available_models(), []
    for entry in entries:
        question = Question(entry.text)
        others = nearest.to(question, NEAREST + 1, typed_facts=False)
        near = [each for each in others if each.entry.id != entry.id and compete(as_change(entry), each.entry)][
            :NEAREST
        ]
        for other, relation in relations_to(entry.text, "", near, models, by_meaning=nearest.by_meaning(question)):
            if relation and relation.kind == "conflict" and relation.strength >= SURE:
                pairs.append([str(entry.id), entry.version, str(other.id), other.version])
    with in_tenant(lease.job.tenant_id):
        lease.hold()
        if entries:
            stored = ScopeComparison.objects.get_or_create(scope_id=scope_id)[0]
            stored.pairs = [*(each for each in stored.pairs if each not in pairs), *pairs][-MOST_PAIRS:]
            stored.change_seq = entries[-1].change_seq
            stored.save()
        if len(entries) >= BATCH:
            jobs.enqueue(COMPARE_ENTRIES, scope_id)

"""A scope's golden set on its own: running it with no card, what it covers, and cases that it could gain."""

import re
from collections.abc import Sequence
from typing import Any
from uuid import UUID, uuid5

from django.db import transaction

from audit.actions import record
from corrections.models import UNDECIDED, Card, CaseKind, Replay, Verdict
from corrections.models.case import DEFAULT_TOP
from corrections.queries import golden_set
from corrections.replay.assertions import holds, values_of
from corrections.replay.results import blocks
from corrections.replay.run import run_golden_set
from corrections.replay.trials import Trial
from memgov.core import jobs
from memgov.core.errors import Forbidden
from memgov.core.models import Job
from memgov.core.tenant import in_tenant
from memgov.gateway.ranking import Question, Search, rank
from memgov.gateway.shelves import shelf_of
from memgov.notify.inbox import tell
from memgov.notify.webhooks import announce
from memgov.store import embedder
from memgov.store.actions.scopes import WITH_PEOPLE
from memgov.store.models import Entry, Scope
from memgov.store.queries import answers_for, approving_people
from memgov.tenancy.actor import Actor

RUN = "golden.run"
RUNS_KEPT = 30
NEIGHBOURS = 12
DRAFTS = 3


def may_run(scope: Scope, *, actor: Actor) -> bool:
    return answers_for(scope, actor)


@transaction.atomic
def request_run(scope: Scope, *, actor: Actor) -> None:
    if not may_run(scope, actor=actor):
        raise Forbidden("not_answerable", "A golden set is run by its scope's approvers, writer or rollback owner.")
    queue_run(scope)
    record("golden.run_requested", scope, actor=actor, scope_id=scope.id)


def is_running(scope: Scope) -> bool:
    return Job.objects.filter(name=RUN, target=scope.id).exclude(state=Job.State.DEAD).exists()


def queue_run(scope: Scope) -> None:
    if not is_running(scope):
        jobs.enqueue(RUN, scope.id, lane=uuid5(scope.id, RUN))  # a lane of its own: cards need not wait for it


def last_run(scope: Scope) -> Replay | None:
    return Replay.objects.filter(scope=scope, revision=None).order_by("-created_at").first()


def run(scope_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        scope = Scope.objects.select_related(*WITH_PEOPLE).get(id=scope_id)
    replay = run_golden_set(scope)
    with in_tenant(lease.job.tenant_id):
        lease.hold()
        replay.save()
        runs = Replay.objects.filter(scope=scope, revision=None)
        runs.filter(id__in=runs.order_by("-created_at").values("id")[RUNS_KEPT:]).delete()
        record(
            "golden.run", scope, actor=Actor.process(), scope_id=scope.id, verdict=replay.verdict, runner=replay.runner
        )
        _alert(scope, replay)


def _alert(scope: Scope, replay: Replay) -> None:
    """When a case starts to fail, and not again while it goes on failing."""
    path = f"/admin/golden/{scope.id}/"
    if broken := [result["case"] for result in replay.results if blocks(result)]:
        cases = "A golden case has" if len(broken) == 1 else f"{len(broken)} golden cases have"
        tell(
            approving_people(scope),
            f"{cases} started to fail in {scope}.",
            topic=f"golden:{replay.id}",
            path=path,
            urgent=True,
        )
        announce("golden.failing", scope=scope.address, cases=broken)
    elif replay.verdict == Verdict.ERROR:
        message = f"The golden set of {scope} was not checked. {replay.summary}"
        tell(approving_people(scope), message, topic=f"golden-error:{scope.id}", path=path, urgent=True)
        announce("golden.error", scope=scope.address)


def _looks_for(trial: Trial, entry: Entry) -> bool:
    wanted = (each for each in trial.assertions if not each["type"].startswith("not-"))
    singly = ({"type": re.sub("-(any|all)$", "", each["type"]), "value": v} for each in wanted for v in values_of(each))
    return any(holds(assertion, entry.text) for assertion in singly)


def uncovered(scope: Scope) -> list[Entry]:
    """A case covers an entry if it is served that entry and looks for something that the entry says."""
    shelf = shelf_of(scope, embedder.current())
    trials = map(Trial.of, golden_set([scope]))
    covered = {entry.id for trial in trials for entry in trial.served([shelf]) if _looks_for(trial, entry)}
    entries = (item.entry for item in shelf.items if item.entry.id not in covered and not item.entry.is_expired)
    return sorted(entries, key=lambda entry: entry.created_at)


def draft_case(entry: Entry) -> dict[str, Any] | None:
    """A known-good case that asks about the start of the entry's first sentence and looks for its end."""
    words = list(re.finditer(r"\S+", re.split(r"(?<=[.!?。])\s|\n", entry.text.strip()[:400])[0]))
    if len(words) < 4:
        return None
    cut = max(len(words) // 2, len(words) - 5)
    sentence = words[0].string
    start, end = sentence[: words[cut - 1].end()].rstrip(",;:"), sentence[words[cut].start() :].rstrip(".!?")
    assertions = [{"type": "icontains", "value": end}]
    return (
        {"kind": CaseKind.KNOWN_GOOD.value, "question": f"{start} …?", "assert": assertions, "top": DEFAULT_TOP}
        if end
        else None
    )


def drafts_for(card: Card) -> list[dict[str, Any]]:
    """Cases for the card's nearest neighbours that pass today, and that no case looks for yet."""
    revision = card.current
    text = next((change["text"] for change in revision.changes if "text" in change), None)
    if text is None:
        return []
    shelf = shelf_of(card.scope, embedder.current())
    rivals = {each["entry"] for each in revision.comparison.related if each["relation"] != "similar"}
    trials: Sequence[Trial] = [
        *map(Trial.of, golden_set([card.scope])),
        *(_trial(case, card) for case in revision.cases),
    ]
    # An entry that a waiting card would change is in doubt, so it is not known to be good.
    waiting = Card.objects.filter(scope=card.scope, state__in=UNDECIDED).values_list("current__entries", flat=True)
    rivals |= {str(entry) for entries in waiting for entry in entries}
    drafts = []
    for hit in rank([shelf], Question(text), Search.model_construct(query=text, limit=NEIGHBOURS)).hits:
        entry = hit.entry
        if str(entry.id) in rivals or any(_looks_for(trial, entry) for trial in trials):
            continue
        if (draft := draft_case(entry)) and entry in _trial(draft, card).served([shelf]):
            drafts.append(draft)
        if len(drafts) == DRAFTS:
            break
    return drafts


def _trial(case: dict[str, Any], card: Card) -> Trial:
    return Trial("", case["kind"], "card", card.scope_id, case["question"], case["assert"], case["top"])

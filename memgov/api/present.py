from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any
from uuid import UUID

from ninja import Status

from corrections import queries
from corrections.actions.write import Written
from corrections.cards.revisions import draft_of
from corrections.cards.withholding import Withheld
from corrections.checks import conflicts
from corrections.checks.verdict import Check, checks_of, verdict_of
from corrections.models import UNDECIDED, Card, Case, Edition, Passage, Receipt, Replay, State, Trial
from corrections.queries.quorum import Quorum
from corrections.queries.sources import readable_passages
from corrections.replay.results import blocks
from corrections.replay.runners import describe_runner
from corrections.replay.trials import running_trials
from memgov.api import shapes
from memgov.core.pages import Page
from memgov.gateway.visibility import may_open
from memgov.store.content import content_of, without_fields
from memgov.store.models import Entry, Flag
from memgov.store.origins import date_of
from memgov.store.queries import approving_people, hidden_fields, ids_of, quarantined_ids, scopes_approved_by
from memgov.store.sessions.access import own_sessions
from memgov.store.statefiles import schema_version_of
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import with_stand_ins

IN_QUARANTINE = "It changes an entry that is in quarantine. Agents get that entry only once it is released."


def entry(row: Any, actor: Actor) -> dict[str, Any]:
    """Describes an entry, or a row of its history."""
    data = without_fields(row.data, hidden_fields(row.scope, actor))
    plain = ("id", "version", "retired", "created_at", "review_at")
    return {
        "updated_at": date_of(row),
        **content_of(row),
        **{name: getattr(row, name) for name in plain},
        "data": data,
        "schema_version": schema_version_of(row.text),
        "redacted": [] if data is row.data else sorted(row.data.keys() - data.keys()),
        "unreviewed": getattr(row, "is_unreviewed", False),
        "on_trial": getattr(row, "is_on_trial", False),
        "corrected_by": getattr(row, "corrected_by", None),
        "cold": getattr(row, "cold_at", None) is not None,
        "scope": row.scope.address,
        "writer": row.writer.handle,
        "source": row.source or None,
        "card": row.card_id,
        "consent": row.consent_id,
        "quarantined": getattr(row, "quarantined_at", None) is not None,
        "stale": getattr(row, "is_stale", False),
        "flagged": getattr(row, "flagged_at", None) is not None,
    }


def stopped_entry(row: Entry, actor: Actor) -> dict[str, Any]:
    """Whoever may stop a note or a person's entry without being able to read it gets none of its words back."""
    if row.scope.is_governed or may_open(row, actor=actor):
        return entry(row, actor)
    words = ("key", "section", "data", "source", "subject", "purpose", "applies", "origin", "triple", "schema_version")
    return entry(row, actor) | dict.fromkeys(words) | {"text": "", "tags": [], "redacted": []}


def served(found: Page[Any], manifest: UUID | None, actor: Actor) -> dict[str, Any]:
    items = [entry(each, actor) for each in found.items]
    return {"items": items, "next_cursor": found.next_cursor, "manifest": manifest}


def written(result: Written, actor: Actor) -> Status[Any]:
    if result.card:
        return Status(
            202, {"status": "pending", "card": card(result.card, actor).model_dump(), "notice": result.notice}
        )
    body = {"status": "live", "entry": entry(result.entry, actor), "notice": result.notice}
    return Status(201 if result.created else 200, body)


def flag(row: Flag, actor: Actor) -> dict[str, Any]:
    is_own = (row.reader_id, row.user_id) == (actor.id, actor.user_id)
    reason = row.reason if actor.is_person or is_own else None
    fields = {"id": row.id, "entry": row.entry_id, "version": row.version, "at": row.created_at}
    return {**fields, "by": row.reader.handle, "reason": reason}


def passage(row: Passage) -> dict[str, Any]:
    source = row.edition.source
    place = {"source": source.id, "source_name": source.name, "edition": row.edition.number}
    return {**place, "heading": row.heading, "page": row.page, "text": row.text}


def case(row: Case) -> dict[str, Any]:
    return {"id": row.id, "scope": row.scope.address, **row.draft}


@dataclass(frozen=True)
class _Viewer:
    """Holds what one caller may see of a page of cards, worked out once."""

    readable: set[str]
    approves: frozenset[UUID]
    quarantined: set[str]
    withheld: Withheld
    sees: set[UUID]
    sessions: set[UUID]
    checks: dict[UUID, list[Check]]
    passages: dict[str, dict[str, Any]]
    editions: dict[str, dict[str, Any]]
    actor: Actor

    def passages_at(self, ids: Iterable[str]) -> list[dict[str, Any]]:
        return [self.passages[each] for each in ids if each in self.passages]

    @classmethod
    def of(cls, actor: Actor, rows: Sequence[Card]) -> "_Viewer":
        visible = queries.visible_cards(actor).filter(id__in=[row.id for row in rows]).values_list("id", flat=True)
        checks = {row.id: checks_of(row) for row in rows}
        cited = readable_passages(
            (each for found in checks.values() for check in found for each in check.passages), actor
        )
        relied_on = Edition.objects.filter(
            id__in=[each for row in rows if row.receipt for each in row.receipt.editions]
        )
        return cls(
            conflicts.readable_scope_ids(actor),
            ids_of(scopes_approved_by, actor),
            quarantined_ids(),
            Withheld.from_actor(actor),
            set(visible),
            set(
                own_sessions(actor)
                .filter(id__in=[each for row in rows for each in row.sessions])
                .values_list("id", flat=True)
            ),
            checks,
            {key: passage(each) for key, each in cited.items()},
            {
                str(key): {"source": source, "edition": number}
                for key, source, number in relied_on.values_list("id", "source", "number")
            },
            actor,
        )


def card(row: Card, actor: Actor) -> shapes.Card:
    return cards(list(queries.with_details(queries.cards()).filter(id=row.id)), actor)[0]


def cards(rows: Sequence[Card], actor: Actor) -> list[shapes.Card]:
    viewer = _Viewer.of(actor, rows)
    approvers = {scope: approving_people(scope) for scope in {row.scope for row in rows}}
    trials = list(running_trials().filter(revision__in=[row.current_id for row in rows]).select_related("agent"))
    return [_card(row, approvers[row.scope], trials, viewer) for row in rows]


def _card(row: Card, approvers: list[Principal], trials: list[Trial], viewer: _Viewer) -> shapes.Card:
    scope, revision = row.scope, row.current
    quorum, is_waiting = Quorum(row), row.state in UNDECIDED or row.confirm_by
    quorum.eligible = [person for person in approvers if person.id not in row.barred]
    eligible = [person.handle for person in with_stand_ins(quorum.eligible) if person.id not in row.barred]
    shortage = quorum.shortage if is_waiting else None
    in_full = row.id in viewer.sees and not viewer.withheld.has_card(row)
    stopped = IN_QUARANTINE if viewer.quarantined & revision.touched else None
    return shapes.Card.model_validate(
        {
            **{name: getattr(row, name) for name in ("id", "state", "revision", "missing", "submissions", "voices")},
            "drafted": row.is_drafted,
            **(_text(row, hidden_fields(scope, viewer.actor)) if in_full else _NO_TEXT),
            "withheld": not in_full,
            "erased": row.erased_at is not None,
            "session": next((each for each in reversed(row.sessions) if each in viewer.sessions), None),
            "scope": scope.address,
            "reason": row.reason or None,
            "warnings": [warning for warning in (shortage, stopped) if warning],
            "verdict": verdict_of(row),
            "checks": [
                {**asdict(each), "passages": viewer.passages_at(each.passages)} for each in viewer.checks[row.id]
            ],
            "related": _related(row, viewer),
            "related_complete": revision.comparison.complete,
            "flags": revision.flags,
            "replay": row.replay and _replay(row.replay, row, viewer),
            "receipt": row.receipt and _receipt(row.receipt, in_full, viewer),
            "rollback_receipt": row.rollback_receipt and _receipt(row.rollback_receipt, in_full, viewer),
            "proposer": row.proposer.handle,
            "checked_at": revision.checked_at,
            "publish_at": revision.publish_at,
            "retire_cases": revision.retire_cases,
            "writer": scope.named_writer.handle,
            "rollback_owner": scope.named_rollback_owner.handle,
            "quorum": scope.quorum,
            "teams_missing": [each.handle for each in quorum.teams_missing] if is_waiting and scope.each_team else [],
            "confirm_by": row.confirm_by,
            "trials": [{"agent": e.agent.handle, "until": e.until} for e in trials if e.revision_id == revision.id],
            "eligible_approvers": eligible,
            "approvals": sorted(approval.approver.handle for approval in revision.approvals.all()),
            "approvers_added_later": sorted(
                each.handle
                for each in row.added_later(
                    e.approver for e in revision.approvals.all() if not (e.stood_for or e.urgent)
                )
            ),
            "claimed_by": row.claimant and row.claimant.handle,
            "created_at": row.created_at,
            "updated_at": row.updated_at,
        }
    )


_NO_TEXT: dict[str, Any] = {
    **dict.fromkeys(["proposed_for", "correction", "source", "manifest"]),
    **{name: [] for name in ("changes", "cases", "comments", "attached")},
}


def _text(row: Card, hidden: frozenset[str]) -> dict[str, Any]:
    revision = row.current
    return {
        "proposed_for": row.proposed_for and row.proposed_for.handle,
        "correction": revision.correction or None,
        "source": revision.source or None,
        "manifest": row.manifest_id,
        "changes": [
            each | {"data": without_fields(each["data"], hidden)} if "data" in each else each
            for each in revision.changes
        ],
        "cases": [{"id": each["id"], "scope": row.scope.address, **draft_of(each)} for each in revision.cases],
        "comments": [{"author": c.author.handle, "text": c.text, "at": c.created_at} for c in row.comments.all()],
        "attached": [
            {"proposer": each.proposer.handle, **each.evidence} for each in row.repeats.all() if each.evidence
        ],
    }


def _related(row: Card, viewer: _Viewer) -> list[dict[str, Any]]:
    blocking = conflicts.unresolved(row) if row.state in (State.INCOMPLETE, State.OPEN) else []
    return [
        {**each, "blocks": each in blocking}
        for each in row.current.comparison.related
        if each["scope"] in viewer.readable and each["entry"] not in viewer.withheld.entries
    ]


def _replay(row: Replay, card: Card, viewer: _Viewer) -> dict[str, Any]:
    answers = row.answers if card.scope_id in viewer.approves else {}
    return {
        **{name: getattr(row, name) for name in ("id", "runner", "deciding", "verdict", "summary")},
        "revision": card.revision,
        "replayed": bool(row.results),
        "note": describe_runner(row),
        "results": [
            {
                **{name: result[name] for name in ("case", "kind", "origin")},
                "runner": row.runner,
                "before": result["before"]["passed"],
                "after": result["after"]["passed"],
                "blocks": blocks(result),
                "answers": answers.get(result["case"]) if result["scope"] in viewer.readable else None,
            }
            for result in row.results
        ],
        "at": row.created_at,
    }


def _receipt(row: Receipt, in_full: bool, viewer: _Viewer) -> dict[str, Any]:
    plain = ("id", "versions", "approvers", "review_at", "policy", "cases_added", "cases_retired")
    revision = row.revision
    return {
        **{name: getattr(row, name) for name in plain},
        "approvers_added_later": row.approvers_added_later,
        "stood_in": row.stood_in,
        "urgent": (in_full and queries.urgency_of(row)) or None,
        "urgent_by": row.urgent_by or None,
        "confirm_by": row.confirm_by,
        "writer": row.writer.handle,
        "rollback_owner": row.rollback_owner.handle,
        "source": (in_full and revision.source) or None,
        "checked_at": revision.checked_at,
        "checked_by": revision.checked_by and revision.checked_by.handle,
        "replay": row.replay_id,
        "runner": row.replay and row.replay.runner,
        "replayed": bool(row.replay and row.replay.results),
        "reverts": row.undoes_id,
        "verdict": row.verdict or None,
        "override": (in_full and queries.override_of(row)) or None,
        "editions": [viewer.editions[each] for each in row.editions],
        "passages": viewer.passages_at(each for check in row.checks for each in check["passages"]),
        "at": row.created_at,
    }

"""Turns models into the replies of `shapes`."""

from collections.abc import Sequence
from typing import Any

from corrections import queries
from corrections.models import UNDECIDED, Card, Case, Receipt, Replay
from corrections.replay.results import blocks
from corrections.replay.run import RETRIEVAL_NOTE
from corrections.revisions import draft_of
from memgov.api import shapes
from memgov.store.content import content_of
from memgov.store.queries import approving_people
from memgov.tenancy.models import Principal


def entry(row: Any) -> dict[str, Any]:
    """An entry, or a row of its history."""
    plain = ("id", "version", "retired", "created_at", "updated_at", "review_at")
    return {
        **content_of(row),
        **{name: getattr(row, name) for name in plain},
        "scope": row.scope.address,
        "writer": row.writer.handle,
        "source": row.source or None,
        "card": row.card_id,
    }


def case(row: Case) -> dict[str, Any]:
    fields = {"kind": row.kind, "question": row.question, "assert": row.assertions, "top": row.top}
    return {"id": row.id, "scope": row.scope.address, **fields}


def card(row: Card) -> shapes.Card:
    return cards(list(queries.with_details(queries.cards()).filter(id=row.id)))[0]


def cards(rows: Sequence[Card]) -> list[shapes.Card]:
    approvers = {scope: approving_people(scope) for scope in {row.scope for row in rows}}
    return [_card(row, approvers[row.scope]) for row in rows]


def _card(row: Card, approvers: list[Principal]) -> shapes.Card:
    scope, revision = row.scope, row.current
    eligible = [person.handle for person in approvers if person.id not in row.barred]
    shortage = queries.shortage(len(eligible), scope) if row.state in UNDECIDED else None
    return shapes.Card.model_validate(
        {
            **{name: getattr(row, name) for name in ("id", "state", "revision", "missing", "submissions")},
            "scope": scope.address,
            "reason": row.reason or None,
            "warnings": [shortage] if shortage else [],
            "replay": row.replay and _replay(row.replay, row.revision),
            "receipt": row.receipt and _receipt(row.receipt),
            "rollback_receipt": row.rollback_receipt and _receipt(row.rollback_receipt),
            "proposer": row.proposer.handle,
            "proposed_for": row.proposed_for and row.proposed_for.handle,
            "correction": revision.correction or None,
            "source": revision.source or None,
            "checked_at": revision.checked_at,
            "changes": revision.changes,
            "cases": [{"id": each["id"], "scope": scope.address, **draft_of(each)} for each in revision.cases],
            "retire_cases": revision.retire_cases,
            "manifest": row.manifest_id,
            "writer": scope.named_writer.handle,
            "rollback_owner": scope.named_rollback_owner.handle,
            "quorum": scope.quorum,
            "eligible_approvers": eligible,
            "approvals": sorted(approval.approver.handle for approval in revision.approvals.all()),
            "created_at": row.created_at,
            "updated_at": row.updated_at,
        }
    )


def _replay(row: Replay, revision: int) -> dict[str, Any]:
    return {
        **{name: getattr(row, name) for name in ("id", "runner", "deciding", "verdict", "summary")},
        "revision": revision,
        "replayed": bool(row.results),
        "note": RETRIEVAL_NOTE,
        "results": [
            {
                **{name: result[name] for name in ("case", "kind", "origin")},
                "runner": row.runner,
                "before": result["before"]["passed"],
                "after": result["after"]["passed"],
                "blocks": blocks(result),
            }
            for result in row.results
        ],
        "at": row.created_at,
    }


def _receipt(row: Receipt) -> dict[str, Any]:
    plain = ("id", "versions", "approvers", "review_at", "policy", "cases_added", "cases_retired")
    revision = row.revision
    return {
        **{name: getattr(row, name) for name in plain},
        "writer": row.writer.handle,
        "rollback_owner": row.rollback_owner.handle,
        "source": revision.source or None,
        "checked_at": revision.checked_at,
        "checked_by": revision.checked_by and revision.checked_by.handle,
        "replay": row.replay_id,
        "runner": row.replay and row.replay.runner,
        "replayed": bool(row.replay and row.replay.results),
        "reverts": row.reverts_id,
        "at": row.created_at,
    }

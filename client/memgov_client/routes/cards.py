from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Unpack

from memgov_client.calls import Call, Steps, fetch_all, given, quote_id
from memgov_client.fields import Evidence
from memgov_client.parsing import parse
from memgov_client.results import Bisection, Card, Correction


def correct(
    text: str,
    *,
    question: str | None = None,
    answer: str | None = None,
    manifest: str | None = None,
    scope: str | None = None,
    session: str | None = None,
    relayed: bool | None = None,
) -> Steps[Correction]:
    """Passes on what a person said when an agent was wrong. memgov then drafts the card."""
    body = given(question=question, answer=answer, manifest=manifest, scope=scope, session=session, relayed=relayed)
    return parse(Correction, (yield Call("POST", "/corrections", {"text": text, **body})))


def get_correction(id: str) -> Steps[Correction]:
    return parse(Correction, (yield Call("GET", f"/corrections/{quote_id(id)}")))


def list_corrections(*, state: str | None = None) -> Steps[list[Correction]]:
    return parse(list[Correction], (yield from fetch_all("/corrections", state=state)))


def propose(
    scope: str,
    changes: Sequence[Mapping[str, Any]],
    *,
    session: str | None = None,
    manifest: str | None = None,
    retire_cases: Sequence[str] | None = None,
    publish_at: datetime | None = None,
    **evidence: Unpack[Evidence],
) -> Steps[Card]:
    """Opens one card for all the changes. Its `missing` names the evidence that it still needs."""
    body = given(scope=scope, changes=changes, session=session, manifest=manifest, retire_cases=retire_cases)
    return parse(Card, (yield Call("POST", "/cards", {**body, **given(publish_at=publish_at), **evidence})))


def card_status(id: str) -> Steps[Card]:
    return parse(Card, (yield Call("GET", f"/cards/{quote_id(id)}")))


def list_cards(*, scope: str | None = None, state: str | None = None, verdict: str | None = None) -> Steps[list[Card]]:
    return parse(list[Card], (yield from fetch_all("/cards", scope=scope, state=state, verdict=verdict)))


def feedback(manifest: str, outcome: Literal["good", "bad"], *, comment: str | None = None) -> Steps[None]:
    """Says whether the answer built on one of your reads was good."""
    yield Call("POST", "/feedback", given(manifest=manifest, outcome=outcome, comment=comment))


def bisect(case: str) -> Steps[Bisection]:
    """Starts to look for what broke a case. `get_bisection` has the result."""
    return parse(Bisection, (yield Call("POST", f"/cases/{quote_id(case)}/bisect")))


def get_bisection(case: str) -> Steps[Bisection]:
    return parse(Bisection, (yield Call("GET", f"/cases/{quote_id(case)}/bisect")))

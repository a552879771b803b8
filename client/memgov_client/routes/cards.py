from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from memgov_client.calls import Call, Steps, fetch_all, given, quote_id
from memgov_client.fields import Evidence
from memgov_client.parsing import parse
from memgov_client.results import (
    Card,
)


def propose(
    scope: str,
    changes: Sequence[Mapping[str, Any]],
    *,
    session: str | None = None,
    manifest: str | None = None,
    retire_cases: Sequence[str] | None = None,
    **evidence: Unpack[Evidence],
) -> Steps[Card]:
    """Opens one card for all the changes. Its `missing` names the evidence that it still needs."""
    body = given(scope=scope, changes=changes, session=session, manifest=manifest, retire_cases=retire_cases)
    return parse(Card, (yield Call("POST", "/cards", {**body, **evidence})))


def card_status(id: str) -> Steps[Card]:
    return parse(Card, (yield Call("GET", f"/cards/{quote_id(id)}")))


def list_cards(*, scope: str | None = None, state: str | None = None, verdict: str | None = None) -> Steps[list[Card]]:
    return parse(list[Card], (yield from fetch_all("/cards", scope=scope, state=state, verdict=verdict)))

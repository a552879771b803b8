from collections.abc import Callable, Iterable

from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, Op, PutOp, Result, SearchOp

from memgov_client.calls import Steps
from memgov_client.client import AsyncClient, Client
from memgov_client.errors import MemgovError
from memgov_client.langgraph.reads import get_item, list_namespaces, search_items
from memgov_client.langgraph.writes import put_item
from memgov_client.results import Card, Pending
from memgov_client.routes.agents import me


class PendingReview(MemgovError):
    """Some puts became cards, so are not live. The rest of the batch was done."""

    cards: list[Card]

    @classmethod
    def of(cls, cards: list[Card], scope: str) -> "PendingReview":
        named = ", ".join(f"card {card.id} is {card.state.replace('_', ' ')}" for card in cards)
        detail = f"A write to {scope} needs review, so is not live ({named}); pass on_pending to carry on without it."
        error = cls("pending_review", detail, 202)
        error.cards = cards
        return error


class MemgovStore(BaseStore):
    """Keeps each item as an entry of one scope, by default the token's own.

    A put that needs review raises `PendingReview`, unless `on_pending` is given: then that is called with the card.
    `source` is recorded with each put, and `default_ttl` is in minutes.
    `fields` is the `index` of a put that gives none.
    """

    supports_ttl = True

    def __init__(
        self,
        client: Client,
        *,
        scope: str | None = None,
        async_client: AsyncClient | None = None,
        source: str | None = None,
        default_ttl: float | None = None,
        on_pending: Callable[[Card], object] | None = None,
        refresh_on_read: bool = True,
        fields: list[str] | None = None,
    ) -> None:
        self.client, self.async_client = client, async_client
        self.scope, self.source, self.on_pending = scope, source, on_pending
        self.ttl_config = {"default_ttl": default_ttl, "refresh_on_read": refresh_on_read}
        self.fields = fields

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return self.client.run(self._apply(ops))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        if self.async_client:
            return await self.async_client.run(self._apply(ops))
        # Connections belong to an event loop, and a store may outlive several, so these last for one batch.
        same = self.client.settings
        async with AsyncClient(
            same.url, same.token, on_behalf_of=same.on_behalf_of, timeout=same.timeout, retries=same.retries
        ) as client:
            return await client.run(self._apply(ops))

    def _apply(self, ops: Iterable[Op]) -> Steps[list[Result]]:
        """Runs a batch. As in LangGraph's own stores, reads come before puts, and a key's last put wins."""
        if self.scope is None:
            self.scope = (yield from me()).scope
        results: list[Result] = []
        puts = {}
        for op in ops:
            if isinstance(op, PutOp):
                puts[op.namespace, op.key] = op._replace(index=self.fields) if op.index is None else op
            results.append(None if isinstance(op, PutOp) else (yield from _read(self.scope, op)))
        cards = []
        for put in puts.values():
            written = yield from put_item(self.scope, put, self.source)
            if isinstance(written, Pending):
                cards.append(written.card)
                if self.on_pending:
                    self.on_pending(written.card)
        if cards and not self.on_pending:
            raise PendingReview.of(cards, self.scope)
        return results


def _read(scope: str, op: Op) -> Steps[Result]:
    match op:
        case GetOp():
            return (yield from get_item(scope, op))
        case SearchOp():
            return (yield from search_items(scope, op))
        case ListNamespacesOp():
            return (yield from list_namespaces(scope, op))
    raise ValueError(f"Unknown operation type: {type(op)}")

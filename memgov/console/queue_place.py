"""A person's place in their queue decides where Next and “Back to the queue” lead."""

from functools import cached_property
from urllib.parse import urlencode
from uuid import UUID

from corrections.cards.queue import Queue
from memgov.console.links import url
from memgov.console.pages import Request

PAGE = 100
ORDER_KEPT = 200  # cards
_ORDER, _VERDICT = "queue_order", "queue_verdict"  # keys in the session


def query_for(verdict: str, page: str) -> str:
    query = urlencode({name: value for name, value in (("verdict", verdict), ("page", page)) if value not in ("", "1")})
    return f"?{query}" if query else ""


def start_afresh(request: Request, verdict: str) -> None:
    """Notes that the person is looking at the queue as it is now, filtered by `verdict` if that is not blank."""
    request.session.pop(_ORDER, None)
    if request.session.get(_VERDICT, "") != verdict:
        request.session[_VERDICT] = verdict


class Place:
    def __init__(self, request: Request, card_id: UUID) -> None:
        self._session, self._card_id, self._queue = request.session, card_id, Queue(request.actor, card_id)
        self._verdict = request.session.get(_VERDICT, "")

    @cached_property
    def following(self) -> list[str]:
        """The other waiting cards, in the order in which Next opens them. Those of the chosen verdict come first."""
        here, kept, now = str(self._card_id), self._session.get(_ORDER, []), self._queue.after(self._card_id)
        waiting, chosen = set(now), set(self._queue.with_verdict(self._verdict))
        earlier = [each for each in kept[kept.index(here) :] if each in waiting] if here in kept else []
        return sorted(dict.fromkeys([*earlier, *now]), key=lambda each: each not in chosen)

    def keep_order(self) -> None:
        """Call it before a decision, since deciding one card of a group moves the others."""
        self._session[_ORDER] = [str(self._card_id), *self.following[:ORDER_KEPT]]

    @property
    def in_queue(self) -> str:
        """The address of the card's row in the queue or, once it has left, of the following card's."""
        listed = self._queue.with_verdict(self._verdict)
        row = next((each for each in (str(self._card_id), *self.following[:1]) if each in listed), None)
        if row is None:
            return url("index")
        return f"{url('index')}{query_for(self._verdict, str(listed.index(row) // PAGE + 1))}#card-{row}"

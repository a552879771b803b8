"""Embeds a call's text on another core while its token and scopes are looked up, which takes about as long.

It grants nothing. Only a token that this process has accepted before gets it, so strangers cannot cause the work.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from django.http import HttpRequest

from memgov.store import embedder

FIELDS = {"POST /api/v1/recall": "query", "POST /api/v1/context": "query", "POST /api/v1/entries": "text"}
MAX_BYTES, MAX_TOKENS_KNOWN = 4096, 10_000

_accepted: set[str] = set()


def note_accepted(digest: str) -> None:
    if len(_accepted) >= MAX_TOKENS_KNOWN:
        _accepted.clear()
    _accepted.add(digest)


@contextmanager
def for_call(request: HttpRequest, attempted: str, digest: str) -> Iterator[None]:
    text = None
    if attempted in FIELDS and digest in _accepted and len(request.body) <= MAX_BYTES:
        with suppress(ValueError, RecursionError, AttributeError):  # the call itself will say what is wrong
            text = json.loads(request.body).get(FIELDS[attempted])
    with embedder.ahead(text) if isinstance(text, str) else nullcontext():
        yield

"""Stores an edition's passages, and keeps the editions in use ready to be searched. It runs only in a worker."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import repeat
from typing import Any

from corrections.comparison.inference import Models
from corrections.comparison.sentences import sentences_of
from corrections.comparison.support import Search
from corrections.models import Edition, Passage
from corrections.sources.documents import Block
from corrections.sources.search import PassageIndex, embed_passage
from memgov.core.scanning import masked
from memgov.core.tenant import in_tenant
from memgov.store.embedder import Embedder

LONGEST_PASSAGE = 1200  # characters
SENTENCES_HELD = 40_000  # about 1,500 pages, and 100 MB
BATCH = 500

_held: OrderedDict[tuple[Any, ...], PassageIndex] = OrderedDict()
_holding = threading.Lock()


def passages_from(blocks: Sequence[Block], edition: Edition, embedder: Embedder | None) -> list[Passage]:
    """Returns the document's passages, unsaved, with its secrets and contact details masked."""
    headings = {heading: masked(heading) for heading in {block.heading for block in blocks}}
    pieces = (piece for block in blocks for piece in _cut(replace(block, text=masked(block.text))))
    passages = [
        Passage(
            edition=edition, position=at, heading=headings[it.heading], page=it.page, text=it.text, is_row=it.is_row
        )
        for at, it in enumerate(pieces)
    ]
    if embedder:
        _embed(passages, embedder)
    return passages


def _embed(passages: Sequence[Passage], embedder: Embedder) -> None:
    with ThreadPoolExecutor(2) as pool:  # the model runs on one thread, and a long document should not wait on that
        for passage, vectors in zip(passages, pool.map(embed_passage, passages, repeat(embedder)), strict=True):
            passage.vectors = vectors


def _cut(block: Block) -> Iterator[Block]:
    """Cuts a long paragraph between sentences."""
    if len(block.text) <= LONGEST_PASSAGE:
        yield block
        return
    text = ""
    for sentence in sentences_of(block.text):
        if text and len(text + sentence) >= LONGEST_PASSAGE:
            yield replace(block, text=text, is_row=False)
            text = ""
        text = f"{text} {sentence}".lstrip()
    yield replace(block, text=text, is_row=False)


def searcher_of(edition: Edition, models: Models) -> Search:
    """Returns a function that finds the edition's sentences nearest to a statement. Call it outside a transaction."""
    with in_tenant(edition.tenant_id):
        key = (edition.id, models.embedder.name, edition.passages.exclude(erased_at=None).count())
    with _holding:
        index = _held.get(key)
    if index is None:
        index = _load(edition, models.embedder)
    with _holding:
        for outdated in [each for each in _held if each[0] == edition.id]:
            del _held[outdated]
        while _held and len(index) + sum(map(len, _held.values())) > SENTENCES_HELD:
            _held.popitem(last=False)
        _held[key] = index
    return lambda statement: index.nearest(statement, models.embed(statement))


def _load(edition: Edition, embedder: Embedder) -> PassageIndex:
    with in_tenant(edition.tenant_id):
        stored = edition.passages.filter(erased_at=None)
        passages = list(stored.order_by("position").only("edition", "heading", "text", "is_row", "vectors"))
    if edition.embedder != embedder.name:  # the setting has changed since the edition was read
        _embed(passages, embedder)
        with in_tenant(edition.tenant_id):
            stored.bulk_update(passages, ["vectors"], BATCH)
            Edition.objects.filter(id=edition.id).update(embedder=embedder.name)
    index = PassageIndex(passages, [passage.vectors for passage in passages])
    for passage in passages:
        passage.vectors = b""  # the index has its own copy
    return index

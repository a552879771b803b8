from itertools import takewhile

from langgraph.store.base import GetOp, Item, ListNamespacesOp, SearchItem, SearchOp

from memgov_client.calls import PAGE, Steps
from memgov_client.langgraph.matching import meets, passes
from memgov_client.langgraph.names import Namespace, entry_key, key_prefix, search_tag
from memgov_client.langgraph.text import corrected
from memgov_client.results import Entry
from memgov_client.routes.entries import list_entries
from memgov_client.routes.reads import recall

QUERY_CHARS = 8000


def get_item(scope: str, op: GetOp) -> Steps[Item | None]:
    entries = yield from list_entries(scope=scope, key=entry_key(op.namespace, op.key))
    item = _item_of(entries[0]) if entries else None
    return item and Item(
        value=item.value, key=item.key, namespace=item.namespace, created_at=item.created_at, updated_at=item.updated_at
    )


def search_items(scope: str, op: SearchOp) -> Steps[list[SearchItem]]:
    """Returns what recall ranks, then the other matches with no score, so that none is ever out of reach."""
    prefix, end = tuple(op.namespace_prefix), op.offset + op.limit
    found: list[SearchItem] = []
    if query := (op.query or "").strip()[:QUERY_CHARS]:
        limit = PAGE if op.filter else min(max(end, 1), PAGE)
        recalled = yield from recall(query, scopes=[scope], tags=[search_tag(prefix)], limit=limit)
        ranked = _under(prefix, [_item_of(hit, hit.score) for hit in recalled.results])
        found = [item for item in ranked if passes(item.value, op.filter)]
    if len(found) < end:
        scored = {(item.namespace, item.key) for item in found}
        listed = yield from _list_items(scope, prefix)
        found += [item for item in listed if (item.namespace, item.key) not in scored and passes(item.value, op.filter)]
    return found[op.offset : end]


def list_namespaces(scope: str, op: ListNamespacesOp) -> Steps[list[Namespace]]:
    conditions = op.match_conditions or ()
    pattern = next((each.path for each in conditions if each.match_type == "prefix"), ())
    items = yield from _list_items(scope, tuple(takewhile(lambda label: label != "*", pattern)))
    found = {item.namespace[: op.max_depth] for item in items if all(meets(item.namespace, c) for c in conditions)}
    return sorted(found)[op.offset : op.offset + op.limit]


def _list_items(scope: str, prefix: Namespace) -> Steps[list[SearchItem]]:
    """Lists items in InMemoryStore's order: a namespace at a time, and the oldest first."""
    entries = yield from list_entries(scope=scope, prefix=key_prefix(prefix))
    groups: dict[Namespace, list[SearchItem]] = {}
    for item in _under(prefix, [_item_of(entry) for entry in entries]):
        groups.setdefault(item.namespace, []).append(item)
    return [item for group in groups.values() for item in group]


def _under(prefix: Namespace, items: list[SearchItem | None]) -> list[SearchItem]:
    return [item for item in items if item and item.namespace[: len(prefix)] == prefix]


def _item_of(entry: Entry, score: float | None = None) -> SearchItem | None:
    """Returns the entry's item, or None if it is not one of the store's or is not where its data says."""
    match entry.data:
        case {"namespace": list(labels), "key": str(key), "value": dict(value)}:
            namespace = tuple(map(str, labels))
            if entry.key == entry_key(namespace, key):
                value = corrected(value, entry.text)
                return SearchItem(namespace, key, value, entry.created_at, entry.updated_at, score)
    return None

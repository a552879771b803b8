from collections.abc import Iterable, Iterator
from itertools import takewhile

from langgraph.store.base import GetOp, Item, ListNamespacesOp, SearchItem, SearchOp

from memgov_client.calls import PAGE, Steps
from memgov_client.langgraph.matching import meets, passes
from memgov_client.langgraph.names import Namespace, entry_key, key_prefix, search_tag
from memgov_client.langgraph.text import corrected
from memgov_client.langgraph.writes import refresh_ttl
from memgov_client.results import Entry
from memgov_client.routes.entries import list_entries
from memgov_client.routes.reads import recall

QUERY_CHARS = 8000


Found = tuple[SearchItem, Entry]


def get_item(scope: str, op: GetOp) -> Steps[Item | None]:
    for item, entry in _items_of((yield from list_entries(scope=scope, key=entry_key(op.namespace, op.key)))):
        if op.refresh_ttl:
            yield from refresh_ttl(entry)
        times = {"created_at": item.created_at, "updated_at": item.updated_at}
        return Item(value=item.value, key=item.key, namespace=item.namespace, **times)
    return None


def search_items(scope: str, op: SearchOp) -> Steps[list[SearchItem]]:
    """Returns what recall ranks, then the other matches with no score, so that none is ever out of reach."""
    prefix, end = tuple(op.namespace_prefix), op.offset + op.limit
    found: list[Found] = []
    if query := (op.query or "").strip()[:QUERY_CHARS]:
        limit = PAGE if op.filter else min(max(end, 1), PAGE)
        recalled = yield from recall(query, scopes=[scope], tags=[search_tag(prefix)], limit=limit)
        found = [each for each in _items_of(recalled.results, prefix) if passes(each[0].value, op.filter)]
    if len(found) < end:
        scored = {entry.id for _, entry in found}
        listed = yield from _list_items(scope, prefix)
        found += [(item, entry) for item, entry in listed if entry.id not in scored and passes(item.value, op.filter)]
    for _, entry in found[op.offset : end] if op.refresh_ttl else ():
        yield from refresh_ttl(entry)
    return [item for item, _ in found[op.offset : end]]


def list_namespaces(scope: str, op: ListNamespacesOp) -> Steps[list[Namespace]]:
    conditions = op.match_conditions or ()
    pattern = next((each.path for each in conditions if each.match_type == "prefix"), ())
    items = yield from _list_items(scope, tuple(takewhile(lambda label: label != "*", pattern)))
    found = {item.namespace[: op.max_depth] for item, _ in items if all(meets(item.namespace, c) for c in conditions)}
    return sorted(found)[op.offset : op.offset + op.limit]


def _list_items(scope: str, prefix: Namespace) -> Steps[list[Found]]:
    """Lists items with the one put last first, as LangGraph's database stores do."""
    entries = yield from list_entries(scope=scope, prefix=key_prefix(prefix))
    return sorted(_items_of(entries, prefix), key=lambda each: each[0].updated_at, reverse=True)


def _items_of(entries: Iterable[Entry], prefix: Namespace = ()) -> Iterator[Found]:
    """Yields the items under a prefix, leaving out an entry that is not the store's or is not where its data says."""
    for entry in entries:
        match entry.data:
            case {"namespace": list(labels), "key": str(key), "value": dict(value)}:
                namespace = tuple(map(str, labels))
                if entry.key == entry_key(namespace, key) and namespace[: len(prefix)] == prefix:
                    value = corrected(value, entry.text, entry.data.get("shown"))
                    times = entry.created_at, entry.data.get("put_at", entry.updated_at)
                    yield SearchItem(namespace, key, value, *times, getattr(entry, "score", None)), entry

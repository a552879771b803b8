"""Carries out each of mem0's calls."""

import json
from typing import Any

from django.conf import settings
from django.utils.crypto import salted_hmac

from memgov.api.mem0 import records
from memgov.api.mem0.caller import Caller, Relayed
from memgov.api.mem0.inputs import Add, GetAll, Ids, Paging, Search, Update, read, read_filters, unsupported
from memgov.api.mem0.records import Json
from memgov.core.errors import Invalid
from memgov.gateway import filters

KEY_PREFIX = "mem0/"
PAGE = 200  # the most that a route lists at once
COUNTED = 2000  # get_all reads this far beyond its page only to give `count`
PENDING = "This is pending: it takes effect only once a person approves its card."


def add(caller: Caller, body: Any) -> Json:
    """Stores each user message as it is. One that is refused does not stop the rest, and is named in the error."""
    asked = read(Add, body)
    ids, conditions = read_filters(asked.named, asked.filters)
    if conditions:
        raise unsupported("filters.metadata", "Give a new memory's metadata as `metadata`.")
    content = {
        "scope": ids.scope,
        "data": records.data_for(ids, asked.metadata),
        "expires_at": records.end_of(asked.expiration_date),
    }
    said = {at: each.text(f"messages[{at}]") for at, each in enumerate(asked.messages) if each.role == "user"}
    said = {at: text for at, text in said.items() if text.strip()}
    results: list[Json] = []
    refused: list[Relayed] = []
    for at, text in said.items():
        try:
            results.append(_add_one(caller.acting_for(ids.user), content | {"text": text}, ids))
        except Relayed as refusal:
            if refusal.status != Invalid.status:
                refusal.extra["results"] = results
                raise
            refused.append(Relayed(refusal.status, refusal.code, f"messages[{at}]: {refusal.detail}"))
    if refused:
        detail = " ".join(
            [*(each.detail for each in refused[:20]), *["The other messages were taken."] * bool(results)]
        )
        raise Relayed(Invalid.status, refused[0].code, detail, results=results)
    is_pending = any(each["event"] == "PENDING" for each in results)
    return {
        "status": "PENDING" if is_pending else "SUCCEEDED",
        "message": PENDING if is_pending else "Only user messages are stored, each word for word.",
        "results": results,
        "skipped": [at for at in range(len(asked.messages)) if at not in said],
    }


def _add_one(caller: Caller, content: Json, ids: Ids) -> Json:
    # Programs send a whole conversation again after each turn. With a key, a message is stored once.
    key = KEY_PREFIX + salted_hmac("mem0", json.dumps(content, sort_keys=True), algorithm="sha256").hexdigest()[:24]
    try:
        status, written = caller.exchange("POST", "entries", content | {"key": key})
    except Relayed as refusal:
        if refusal.code != "key_taken":
            raise
        notice = "This message was stored before, and has since been changed or withheld. Nothing was written."
        return {"id": refusal.extra["entry"], "memory": None, "event": "NONE", **ids.named, "notice": notice}
    if written["status"] == "pending":
        return {"id": None, "memory": content["text"], "event": "PENDING", **ids.named, **_outcome(written)}
    return records.memory(written["entry"], ids) | {"event": "ADD" if status == 201 else "NONE"} | _outcome(written)


def search(caller: Caller, body: Any) -> Json:
    asked = read(Search, body)
    ids, conditions = read_filters(asked.filters, {"metadata": asked.metadata})
    question = {
        "query": asked.query,
        "scopes": [ids.scope],
        "filter": conditions | records.labels_of(ids) or None,
        "limit": asked.top_k,
        "min_score": asked.threshold,
        "rerank": asked.rerank,
    }
    recalled = caller.acting_for(ids.user).send("POST", "recall", question)
    results = [records.memory(each, ids) for each in recalled["results"]]
    return {"results": results, **{name: recalled[name] for name in ("omitted", "manifest", "notice")}}


def get_all(caller: Caller, body: Any, **query: str) -> Json:
    paging = read(Paging, query)
    ids, conditions = read_filters(read(GetAll, body).filters)
    try:
        wanted = filters.check(conditions | records.labels_of(ids))
    except ValueError as error:
        raise Invalid.field("filters", f"{error}.") from None
    end, cursor = paging.page * paging.page_size, None
    found: list[Json] = []
    while len(found) <= max(end, COUNTED):
        listed = caller.acting_for(ids.user).send("GET", "entries", scope=ids.scope, limit=PAGE, cursor=cursor)
        found += [each for each in listed["items"] if filters.matches(each["data"], wanted)]
        if not (cursor := listed["next_cursor"]):
            break

    def link(page: int) -> str:
        return f"{settings.MEMGOV_URL}/mem0/v3/memories/?page={page}&page_size={paging.page_size}"

    return {
        "count": len(found),
        "next": link(paging.page + 1) if len(found) > end else None,
        "previous": link(paging.page - 1) if paging.page > 1 else None,
        "results": [records.memory(each, ids) for each in found[end - paging.page_size : end]],
        "notice": "There may be more than `count`. Go on until `next` is null." if cursor else None,
    }


def get(caller: Caller, body: Any, memory_id: str) -> Json:
    return records.memory(caller.get_entry(memory_id)[1])


def update(caller: Caller, body: Any, memory_id: str) -> Json:
    asked = read(Update, body)
    caller, entry = caller.get_entry(memory_id)
    edits: Json = {} if asked.text is None else {"text": asked.text}
    if asked.metadata is not None:
        edits["data"] = records.with_metadata(entry["data"], asked.metadata)
    if "expiration_date" in asked.model_fields_set:
        edits["expires_at"] = records.end_of(asked.expiration_date)
    if (entry["key"] or "").startswith(KEY_PREFIX) and any(entry[name] != each for name, each in edits.items()):
        edits["key"] = None  # so that the message as it was can be added again
    written = caller.send("PATCH", f"entries/{entry['id']}", {"version": entry["version"], **edits})
    record = records.memory(written.get("entry", entry))
    return record | {"text": record["memory"]} | _outcome(written)


def delete(caller: Caller, body: Any, memory_id: str) -> Json:
    caller, entry = caller.get_entry(memory_id)
    written = caller.send("DELETE", f"entries/{entry['id']}", version=entry["version"])
    return {"message": "The memory is no longer served. Its history is kept."} | _outcome(written)


def history(caller: Caller, body: Any, memory_id: str) -> list[Json]:
    versions, cursor = [], None
    while True:
        listed = caller.get_entry(memory_id, "/versions", limit=PAGE, cursor=cursor)[1]
        versions += listed["items"]
        if not (cursor := listed["next_cursor"]):
            return records.changes(versions)


def _outcome(written: Json) -> Json:
    notice = {"notice": written["notice"]} if written["notice"] else {}
    if written["status"] == "pending":
        return {"status": "PENDING", "message": PENDING, "card": written["card"]["id"], **notice}
    return {"status": "SUCCEEDED", **notice}

from typing import Unpack

from memgov_client.calls import Call, Steps, fetch_all, given, quote_id
from memgov_client.fields import About, Details, Edit
from memgov_client.parsing import parse, parse_written
from memgov_client.results import Entry, Flag, Written
from memgov_client.routes.agents import me


def remember(text: str, *, scope: str | None = None, **details: Unpack[Details]) -> Steps[Written]:
    """Adds an entry, by default to the caller's own scope, which takes one more request to find."""
    if scope is None:
        scope = (yield from me()).scope
    return parse_written((yield Call("POST", "/entries", {"scope": scope, "text": text, **details})))


def update(id: str, version: int, **edit: Unpack[Edit]) -> Steps[Written]:
    """Changes the fields that are given, if the entry is still at `version`. None clears a field."""
    return parse_written((yield Call("PATCH", f"/entries/{quote_id(id)}", {"version": version, **edit})))


def forget(id: str, version: int) -> Steps[Written]:
    """Retires the entry. Its history stays."""
    return parse_written((yield Call("DELETE", f"/entries/{quote_id(id)}", params={"version": version})))


def get_entry(id: str, **about: Unpack[About]) -> Steps[Entry]:
    return parse(Entry, (yield Call("GET", f"/entries/{quote_id(id)}", params=given(**about))))


def list_entries(
    *, scope: str | None = None, key: str | None = None, prefix: str | None = None, **about: Unpack[About]
) -> Steps[list[Entry]]:
    """Lists live entries, oldest first. `prefix` matches the start of the key."""
    return parse(list[Entry], (yield from fetch_all("/entries", scope=scope, key=key, prefix=prefix, **about)))


def list_versions(id: str, **about: Unpack[About]) -> Steps[list[Entry]]:
    return parse(list[Entry], (yield from fetch_all(f"/entries/{quote_id(id)}/versions", **about)))


def flag_wrong(id: str, reason: str, *, version: int | None = None) -> Steps[Flag]:
    """Tells the entry's owner that it is wrong. It is still served, marked."""
    return parse(Flag, (yield Call("POST", f"/entries/{quote_id(id)}/flag", given(reason=reason, version=version))))

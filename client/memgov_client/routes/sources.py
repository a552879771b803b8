import base64
from collections.abc import Sequence

from memgov_client.calls import Call, Steps, fetch_all, given, quote_id
from memgov_client.parsing import parse
from memgov_client.results import Card, Finding, Source, TextChecked


def _file(path: str, content: bytes) -> dict[str, str]:
    return {"path": path, "content_base64": base64.b64encode(content).decode()}


def add_source(
    name: str,
    scopes: Sequence[str],
    *,
    content: bytes | None = None,
    path: str | None = None,
    url: str | None = None,
    refresh_hours: int | None = None,
) -> Steps[Source]:
    """Adds a file's `content`, or a `url`. The ending of `path`, or else of `name`, gives the file's format."""
    file = None if content is None else _file(path or name, content)
    body = given(name=name, scopes=scopes, file=file, url=url, refresh_hours=refresh_hours)
    return parse(Source, (yield Call("POST", "/sources", body)))


def add_edition(id: str, path: str, content: bytes) -> Steps[Source]:
    """Adds the source's next edition, unless the bytes are those of its newest."""
    return parse(Source, (yield Call("POST", f"/sources/{quote_id(id)}/editions", {"file": _file(path, content)})))


def get_source(id: str) -> Steps[Source]:
    return parse(Source, (yield Call("GET", f"/sources/{quote_id(id)}")))


def list_sources() -> Steps[list[Source]]:
    return parse(list[Source], (yield from fetch_all("/sources")))


def retire_source(id: str) -> Steps[Source]:
    return parse(Source, (yield Call("DELETE", f"/sources/{quote_id(id)}")))


def list_findings(source: str) -> Steps[list[Finding]]:
    """Lists the live entries that are at odds with the source's newest edition."""
    return parse(list[Finding], (yield from fetch_all(f"/sources/{quote_id(source)}/findings")))


def draft_card(source: str, finding: str) -> Steps[Card]:
    """Drafts the card that mends a finding's entry."""
    return parse(Card, (yield Call("POST", f"/sources/{quote_id(source)}/findings/{quote_id(finding)}/card")))


def check_text(scope: str, text: str) -> Steps[TextChecked]:
    """Says whether the scope's sources support a text. An agent gets the result alone."""
    return parse(TextChecked, (yield Call("POST", "/sources/check", {"scope": scope, "text": text})))

"""Implements `correct`, which sends one correction or a file of past feedback."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from time import monotonic, sleep
from typing import Annotated, Any

import typer

from memgov_client import Client, MemgovError
from memgov_client.cli.common import DEFAULT_URL, Stop, Token, Url, connected, place, say, show
from memgov_client.results import Correction

POLL, WAIT = 0.2, 30  # seconds
MOST_BYTES = 20 * 1024 * 1024
FIELDS = ("text", "question", "answer", "scope", "manifest", "session", "user")
_OTHER_NAMES = {"correction": "text", "comment": "text", "feedback": "text", "query": "question", "response": "answer"}
_FILE_HELP = (
    "A CSV or JSONL of past feedback, in place of TEXT. It needs a column text (or correction, comment or feedback), "
    "and may have question (or query), answer (or response), scope, manifest, session and user."
)
_STATES = {
    "received": "It is stored, and has not been read yet. Check that a worker is running.",
    "drafted": "memgov drafted a card.",
    "joined": "It joined a card.",
    "needs_person": "It is in the approvers' inbox.",
    "ignored": "It is set aside.",
}

Row = dict[str, str]


def correct(
    text: Annotated[str | None, typer.Argument(help="What the person said.", show_default=False)] = None,
    question: Annotated[str | None, typer.Option(help="What the agent had been asked.")] = None,
    answer: Annotated[str | None, typer.Option(help="The answer that was wrong.")] = None,
    scope: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Where the fault probably lies.")] = None,
    file: Annotated[Path | None, typer.Option(help=_FILE_HELP)] = None,
    wait: Annotated[bool, typer.Option(help="Wait to hear what became of it.")] = True,
    url: Url = DEFAULT_URL,
    token: Token = None,
) -> None:
    """Say what an agent got wrong. memgov finds the entry, and drafts the card."""
    if (text is None) == (file is None) or (file and (question or answer)):
        raise Stop("Give the correction's text, or else --file with a CSV or JSONL of them.")
    if file:
        return _send_file(file, scope, wait, url, token)
    with connected(url, token) as client:
        sent = client.correct(text or "", question=question, answer=answer, scope=scope)
        read = _settled(client, sent) if wait else None
    link = f"{url.rstrip('/')}/admin/cards/{read.card}/" if read and read.card else None
    told = [_STATES[read.state], read.reason] if read else [f"Sent as correction {sent.id}."]
    return show(" ".join(filter(None, [sent.notice, *told, link])))


def _settled(client: Client, correction: Correction) -> Correction:
    deadline = monotonic() + WAIT
    while (correction := client.get_correction(correction.id)).state == "received" and monotonic() < deadline:
        sleep(POLL)
    return correction


def _send_file(path: Path, scope: str | None, wait: bool, url: str, token: str | None) -> None:
    """Reads the whole file before sending any of it, so that a fault in it leaves nothing half done."""
    rows = list(_rows_of(path))
    said = [(line, row) for line, row in rows if row.get("text")]
    if not said:
        raise Stop(f"{path} holds no correction. It needs a column or a field named text.")
    sent, refused = [], 0
    for line, row in said:
        user = row.pop("user", None)
        with connected(url, token, on_behalf_of=user) as client:
            try:
                sent.append((user, _sent_patiently(client, {"scope": scope, **row, "relayed": not user})))
            except MemgovError as error:
                if error.status is None or error.status == 401 or error.status >= 500:
                    raise Stop(f"{error} The corrections before {place(str(path), line)} were sent.") from None
                say(f"{place(str(path), line)}: {error}")
                refused += 1
    show(f"Sent {len(sent)}. Refused: {refused}. Left out for having no text: {len(rows) - len(said)}.")
    states = Counter[str]()
    for user, correction in sent if wait else ():
        with connected(url, token, on_behalf_of=user) as client:
            states[state := _settled(client, correction).state] += 1
        if state == "received":
            raise Stop("They are stored, but have not been read yet. Check that a worker is running.")
    if states:
        show(", ".join(f"{state.replace('_', ' a ')}: {count}" for state, count in sorted(states.items())))
    if refused:
        raise typer.Exit(1)


def _sent_patiently(client: Client, fields: dict[str, Any]) -> Correction:
    while True:
        try:
            return client.correct(**fields)
        except MemgovError as error:
            if error.code != "too_many_corrections":
                raise
            say(f"Waiting {(seconds := error.problem['retry_after'])} seconds, because of the limit for one speaker.")
            sleep(seconds)


def _rows_of(path: Path) -> Iterator[tuple[int, Row]]:
    if (ending := path.suffix.lower()) not in (".csv", ".tsv", ".jsonl", ".ndjson"):
        raise Stop(f"{path} must be a CSV or a JSONL file, with a name that ends in .csv or .jsonl.")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise Stop(f"{path} is over the limit of {MOST_BYTES:,} bytes. Split it.")
        content = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise Stop(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Stop(f"{path} is not UTF-8. Save it again as UTF-8, which Excel calls “CSV UTF-8”.") from None
    for line, record in _csv_records(content, path) if ending.endswith("sv") else _json_records(content, path):
        named = {_field(name): value for name, value in reversed(record.items()) if value not in (None, "")}
        if any(isinstance(named.get(name), dict | list) for name in FIELDS):
            raise Stop(f"{place(str(path), line)}: each of {', '.join(FIELDS)} must be plain text.")
        yield line, {name: text for name in FIELDS if (text := str(named.get(name, "")).strip())}


def _field(name: str) -> str:
    name = name.strip().lower()
    return _OTHER_NAMES.get(name, name)


def _json_records(content: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(io.StringIO(content, newline=None), 1):
        try:
            if text.strip():
                yield line, {**json.loads(text)}
        except (ValueError, TypeError, RecursionError):
            raise Stop(f"{place(str(path), line)}: each line must be one JSON object.") from None


def _likeness_to_header(row: tuple[int, str, list[str]]) -> tuple[int, int, int]:
    at, _, names = row
    return len(set(map(_field, names)) & set(FIELDS)), -at, len(names)


def _csv_records(content: str, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """The header is the first row that has a column for the text. A title or a `sep=` line may stand above it."""
    csv.field_size_limit(MOST_BYTES)
    lines = list(io.StringIO(content, newline=""))
    headers = (
        (at, mark, names)
        for at, line in enumerate(lines[:10])
        for mark in ",;\t|"
        if "text" in map(_field, names := next(csv.reader([line.strip()], delimiter=mark), []))
    )
    if (found := max(headers, key=_likeness_to_header, default=None)) is None:
        return
    at, mark, names = found
    reader, line = csv.reader(lines[at + 1 :], delimiter=mark, strict=True, skipinitialspace=True), at + 2
    try:
        for cells in reader:
            if any(each.strip() for each in cells[len(names) :]):
                raise Stop(
                    f"{place(str(path), line)}: it has more cells than the header. Quote a cell that holds “{mark}”."
                )
            if any(each.strip() for each in cells):
                yield line, dict(zip(names, cells, strict=False))
            line = at + 2 + reader.line_num
    except csv.Error as error:
        raise Stop(f"{place(str(path), line)}: this is not valid CSV ({error}).") from None

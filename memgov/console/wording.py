"""These functions turn stored values into words for people."""

import re
from typing import Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator, capfirst

from corrections.models import Card, Case, Revision
from corrections.queries.subjects import about_a_subject
from corrections.replay.assertions import values_of
from memgov.console.links import url
from memgov.core.errors import Refusal
from memgov.store.queries import versions_at

_NAMED_BY_ID = re.compile(r"\b(Entry|card) ([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_WITHOUT_SUBJECT = re.compile(r"(?:This |String |List |Value )?([Mm]ust|[Ii]s|[Hh]olds|[Hh]as|should)\b")
_UNSEEN_FIELDS = ("revision", "version", "seen_at", "verb")
_FIELD_WORDS = {  # what screens call the API's fields, where that differs
    "override": "reason",
    "urgent": "reason",
    "applies": "place",
    "where": "place",
    "assert": "expected answer",
    "correction": "account of what went wrong",
    "checked_at": "date of the check",
    "publish_at": "start date",
    "expires_at": "end date",
    "retire_cases": "choice of cases to retire",
    "changes": "list of changes",
    "cases": "list of cases",
    "hours": "number of hours",
    "terms": "list of words",
    "triple": "relation",
    "ref": "reference",
    "to": "destination",
    "until": "last day",
}
_DOUBTS = ("disputed", "removed", "not_found", "no_longer_supported", "needs_person")
_TONES = {
    "good": ("published", "pass", "ready", "active", "destroyed", "clear", "supported", "drafted", "joined", "helped"),
    "bad": (
        "failed",
        "fail",
        "error",
        "rejected",
        "dead",
        "conflict",
        "quarantined",
        "blocked",
        "contradicted",
        "hurt",
    ),
    "warn": ("incomplete", "stale", "rolled_back", "expired", "duplicate", "flag", "look", "warn", *_DOUBTS),
    "info": ("open", "approved", "running", "unreadable", "received"),
}
ERASED = {
    "entries": "Entries",
    "episodes": "Of those, journal episodes",
    "edges": "Of those, facts of the graph",
    "versions": "Versions",
    "passages": "Passages of sources",
    "vectors": "Vectors in the index",
    "flags": "Reasons given for flags",
    "corrections": "Corrections",
    "questions": "Kept questions",
    "feedback": "Comments in feedback",
    "cards": "Cards",
    "comments": "Comments",
    "cases": "Published cases",
    "golden": "Of those, in a golden set",
    "replays": "Replays’ answers",
    "sessions": "Sessions",
    "consents": "Evidence of a legal basis",
    "runs": "Runs’ reports",
    "contracts": "Versions of a contract",
    "names": "Name and email",
}
CHECK_TITLES = {
    "source": "Source check",
    "conflict": "Conflict check",
    "screen": "Safety screen",
    "replay": "Replay check",
    "impact": "Impact check",
}
CHECK_RESULTS = {"pass": "Passed", "warn": "Needs a look", "fail": "Failed", "not_run": "Did not run"}
_ASSERTION_VERBS = {
    "contains": "say",
    "equals": "be exactly",
    "starts-with": "start with",
    "regex": "match the pattern",
    "contains-any": "say any of",
    "contains-all": "say all of",
}


def with_links(sentence: str) -> SafeString:
    """Each id of an entry or a card in the sentence is replaced by a link."""

    def link(match: re.Match[str]) -> str:
        name, words = ("entry", "An entry") if match[1] == "Entry" else ("card", "a later card")
        return format_html('<a class="mg-link" href="{}">{}</a>', url(name, match[2]), words)

    return mark_safe(_NAMED_BY_ID.sub(link, escape(sentence)))


def error_in_words(field: str, message: str) -> str:
    """An error of `changes[0].text` that starts “Must” becomes “The text of change 1 must”."""
    if field in _UNSEEN_FIELDS:
        return "This page is out of date. Reload it and try again."
    row = re.match(r"(change|case)s\[(\d+)\](?:\.(?:add|replace|retire)\b)?\.?", field)  # parsing names the action
    place = f"{row[1]} {int(row[2]) + 1}" if row else ""
    name = re.split(r"[.\[]", field[row.end() :] if row else field)[0]
    subject = " of ".join(filter(None, [name and f"the {_FIELD_WORDS.get(name, name.replace('_', ' '))}", place]))
    if subject and (opening := _WITHOUT_SUBJECT.match(message)):
        return f"{capfirst(subject)} {opening[1].lower()}{message[opening.end() :]}"
    return f"In {place}: {message}" if place else message


def refusal_in_words(refusal: Refusal) -> SafeString:
    errors = dict.fromkeys(error_in_words(**each) for each in refusal.extra.get("errors", []))
    return with_links(" ".join(errors) or refusal.detail)


def shorten(text: str, length: int = 110) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else Truncator(line).chars(length)


def headline(card: Card) -> str:
    return headline_of(card.current)


def headline_of(revision: Revision) -> str:
    if revision.is_erased:
        return "Erased"
    changes = revision.changes
    texts = [
        f"The file {c['key']}" if c.get("kind") == "file" and c.get("key") else c["text"]
        for c in changes
        if "text" in c
    ]
    more = f" (and {len(changes) - 1} more)" if len(changes) > 1 else ""
    if texts:
        return shorten(texts[0], 140) + more
    if not changes:
        return _headline_of_cases(revision)
    first = changes[0]
    verb = "Retire" if first["action"] == "retire" else {True: "Pin", False: "Unpin"}.get(first.get("pinned"), "Change")
    old = next(iter(versions_at([(first["entry"], first["version"])]).values()), None)
    if old is None or old.erased_at:
        return f"{verb} an erased entry{more}"
    return f"{verb} the file {old.key}{more}" if old.kind == "file" else f"{verb} “{shorten(old.text)}”{more}"


def _headline_of_cases(revision: Revision) -> str:
    added, retired = len(revision.cases), len(revision.retire_cases)
    more = f" (and {max(added, retired) - 1} more)" if max(added, retired) > 1 else ""
    if added:
        return f"{'Change' if added == retired else 'Add'} the case “{shorten(revision.cases[0]['question'])}”{more}"
    cases = Case.objects.filter(id__in=revision.retire_cases, erased_at=None).order_by("created_at")
    first = cases.exclude(receipt__card__in=about_a_subject().values("card")).first()
    return f"Retire the case “{shorten(first.question)}”{more}" if first else "Retire golden cases"


def badge(state: str, label: str) -> SafeString:
    tone = next((tone for tone, states in _TONES.items() if state in states), "plain")
    return format_html('<span class="mg-badge mg-{}">{}</span>', tone, label)


def assertion_in_words(assertion: dict[str, Any]) -> str:
    """An assertion becomes a phrase such as: must not say “partnership deed”."""
    name = assertion["type"].removeprefix("not-")
    must = "must" if name == assertion["type"] else "must not"
    values = ", ".join(f"“{value}”" for value in values_of(assertion))
    exactly = " (capitals matter)" if name.startswith("contains") else ""
    return f"{must} {_ASSERTION_VERBS[name.replace('icontains', 'contains')]} {values}{exactly}"


def assertions_in_words(assertions: list[dict[str, Any]]) -> str:
    return " and ".join(map(assertion_in_words, assertions))


WAITS_FOR_SECOND = "waits for another admin or a compliance officer to agree. They have been told."

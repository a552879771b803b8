"""A statement is shown beside the passages that it was judged against, with the words that differ marked."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from corrections.checks.verdict import statements_by_weakness
from corrections.comparison.sentences import sentences_of, statements_of
from corrections.comparison.statement import Part, Statement
from corrections.models import Passage, Revision
from corrections.queries.sources import readable_passages
from memgov.store.queries import versions_at
from memgov.tenancy.actor import Actor

MAX_CLAIMS = 50
_WORD = regex.compile(r"\w+(?:['’.,]\w+)*")
_LABELS = {
    "contradicted": "Contradicted",
    "disputed": "Sources disagree",
    "removed": "Taken away",
    "not_found": "Not found",
    "supported": "Supported",
}

Spans = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Quote:
    passage: Passage
    text: SafeString
    label: str


@dataclass(frozen=True)
class Claim:
    text: SafeString
    result: str
    reason: str
    quotes: list[Quote]

    @property
    def label(self) -> str:
        return _LABELS[self.result]


def marked(text: str, spans: Spans = ()) -> SafeString:
    pieces, at = [], 0
    for start, end in spans:
        pieces.append((text[at:start], text[start:end]))
        at = end
    return format_html("{}{}", format_html_join("", "{}<mark>{}</mark>", pieces), text[at:])


def marked_passage(passage: Passage, spans: Spans, about: str = "") -> SafeString:
    """The sentences that hold the marks stand out. With no marks, the one that is most like `about` does."""
    text = passage.text
    bounds = [(at, at + len(each)) for each in sentences_of(text) if (at := text.find(each)) >= 0]
    held = [*spans, *(each for each in bounds if any(each[0] <= start < each[1] for start, _ in spans))]
    held = held or ([likeliest_sentence(text, about)] if about else [])
    start, end = min((each[0] for each in held), default=0), max((each[1] for each in held), default=len(text))
    middle = marked(text[start:end], [(first - start, last - start) for first, last in spans])
    return format_html(
        '<span class="mg-subtle">{}</span>{}<span class="mg-subtle">{}</span>', text[:start], middle, text[end:]
    )


def likeliest_sentence(text: str, other: str) -> tuple[int, int]:
    """Returns where the sentence starts and ends that has most of the other text's words."""
    wanted = {word.stem for word in Statement(other).content}
    sentence = max(sentences_of(text), key=lambda each: len(Statement(each).stems & wanted), default=text)
    start = text.find(sentence)
    return (start, start + len(sentence)) if start >= 0 else (0, len(text))


def words_lacking(text: str, other: str) -> Spans:
    """Returns where the words are that the other text lacks. Only the sentence that is most like it counts."""
    known = Statement(other).stems
    spans: list[list[int]] = []
    for match in _WORD.finditer(text, *likeliest_sentence(text, other)):
        if any(word.part is not Part.FUNCTION and word.stem not in known for word in Statement(match[0]).words):
            if spans and text[spans[-1][1] : match.start()] in (" ", "-"):
                spans[-1][1] = match.end()
            else:
                spans.append(list(match.span()))
    return spans


def differences(statement: str, passage: Passage, marks: dict[str, list[int]]) -> tuple[Spans, Spans]:
    """Returns what to mark on each side: the words that the check pointed at, or else those that the other lacks."""
    if marks:
        return [marks["ours"]] if "ours" in marks else [], [marks["theirs"]] if "theirs" in marks else []
    shares_words = not Statement(statement).stems.isdisjoint(word.stem for word in Statement(passage.text).content)
    return words_lacking(statement, passage.text), words_lacking(passage.text, statement) if shares_words else ()


def claims_of(revision: Revision, actor: Actor) -> list[Claim]:
    """Returns the weakest statements first. Somebody who may not read a source gets neither its passages nor marks."""
    changes = revision.changes
    judged = statements_by_weakness(getattr(revision, "check_run", None))[:MAX_CLAIMS] if changes else []
    passages = readable_passages((cited["passage"] for each in judged for cited in each["citations"]), actor)
    removing = [changes[each["change"]] for each in judged if each["result"] == "removed"]
    history = versions_at((change["entry"], change["version"]) for change in removing)
    claims = []
    for each in judged:
        change, result = changes[each["change"]], each["result"]
        text = history[change["entry"], change["version"]].text if result == "removed" else change["text"]
        if each["statement"] >= len(statements := statements_of(text)):  # it has been erased since
            continue
        statement, quotes = statements[each["statement"]], []
        ours: Spans = ()
        for place, cited in enumerate(each["citations"]):
            if passage := passages.get(cited["passage"]):
                theirs: Spans = ()
                label = "The nearest passage" if result == "not_found" else "The source says"
                if result == "disputed":
                    label = "Another source says" if place else "One source agrees"
                if result not in ("supported", "removed") and (place or result != "disputed"):
                    ours, theirs = differences(statement, passage, cited["marks"])
                quotes.append(Quote(passage, marked_passage(passage, theirs, statement), label))
        claims.append(Claim(marked(statement, ours), result, each["reason"], quotes))
    return claims

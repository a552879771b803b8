"""Drafts the card that brings an entry back in line with a source."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from corrections.actions.propose import propose_card
from corrections.actions.sources import require_person
from corrections.cards.proposals import Proposal
from corrections.comparison.sentences import is_exception, refers_back, statements_of
from corrections.comparison.support import DROPS_CONDITION
from corrections.models import UNDECIDED, Card, CaseKind, Finding, Source
from corrections.queries.sources import access_source, findings_of
from corrections.replay.coverage import outdated_cases
from corrections.sources.search import claims_in
from memgov.core.errors import Conflict, NotFound
from memgov.core.inputs import parse, parse_id
from memgov.tenancy.actor import Actor


@transaction.atomic
def draft_mending_card(source_id: str | UUID, finding_id: str | UUID, *, actor: Actor) -> Card:
    """Proposes the smallest edit that the source bears out. Asking again returns the card while it is undecided."""
    require_person(actor)
    source = access_source(source_id, actor=actor)
    findings = findings_of(source, actor).select_related("entry__scope", "passage", "edition", "card")
    if (finding := findings.filter(id=parse_id(finding_id, "finding")).first()) is None:
        raise NotFound("finding")
    if finding.card and finding.card.state in UNDECIDED:
        return finding.card
    proposed = propose_card(_proposal(source, finding), actor=actor)
    if proposed.card.state not in UNDECIDED:
        raise Conflict("already_decided", f"No card was drafted. {proposed.notice}", card=str(proposed.card.id))
    Finding.objects.filter(id=finding.id).update(card=proposed.card)
    return proposed.card


def _mended(statement: str, finding: Finding) -> str:
    """Returns the statement with the source's value, or else the source's words. It is blank if the rule is gone."""
    passage, marks = finding.passage, finding.marks
    is_restated = finding.result == Finding.Result.CONTRADICTED or finding.reason == DROPS_CONDITION
    if passage is None or passage.erased_at or not (is_restated or finding.old_passage_id is None):
        return ""
    if "ours" in marks and "theirs" in marks:
        (start, end), theirs = marks["ours"], passage.text[slice(*marks["theirs"])]
        if statement[start:end].lower() != theirs.lower():
            return statement[:start] + theirs + statement[end:]
    sentences, at = claims_in(passage), finding.sentence
    first = at - 1 if at and refers_back(sentences[at]) else at
    return " ".join([*sentences[first : at + 1], *filter(is_exception, sentences[at + 1 : at + 2])])


def _proposal(source: Source, finding: Finding) -> Proposal:
    entry, passage = finding.entry, finding.passage
    statements, at = statements_of(entry.text), finding.statement
    old, new = statements[at], _mended(statements[at], finding)
    text = entry.text.replace(old, new, 1).strip()
    if old not in entry.text:  # Markdown's marks stand inside it, so the entry is put together again without them
        text = " ".join(filter(None, [*statements[:at], new, *statements[at + 1 :]]))
    change: dict[str, Any] = {"entry": str(entry.id), "version": entry.version}
    change |= {"action": "replace", "text": text} if statements_of(text) else {"action": "retire"}
    assertion = {"type": "icontains", "value": new} if new else {"type": "not-icontains", "value": old}
    where = [
        source.name,
        f"edition {finding.edition.number}",
        passage and passage.heading,
        passage and passage.page and f"page {passage.page}",
    ]
    fields = {
        "scope": entry.scope.address,
        "correction": f"Drafted by memgov from a finding. {finding.reason}",
        "source": ", ".join(str(each) for each in where if each),
        "checked_at": timezone.now(),
        "changes": [change],
        "cases": [{"kind": CaseKind.CORRECTED.value, "question": old, "assert": [assertion]}],
        "retire_cases": outdated_cases(entry, text),
    }
    return parse(Proposal, fields)

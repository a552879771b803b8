import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from audit.actions import record
from corrections.cards.revisions import draft_of
from corrections.models import Card, Correction, Feedback, Revision
from corrections.models.card import CardSubject
from memgov.core.errors import Conflict
from memgov.gateway.models import Manifest
from memgov.gateway.usage import usage_of
from memgov.store.models import Consent, Entry, Flag, Session, Subject
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

FORMAT, VERSION = "memgov-subject-export", 1


@dataclass(frozen=True)
class SubjectRecords:
    """Gathers all that is held about a subject for compliance, who see it whether or not a basis is in force."""

    subject: Subject

    @cached_property
    def consents(self) -> list[Consent]:
        return list(self.subject.consents.select_related("recorded_by", "ended_by").order_by("purpose", "created_at"))

    @cached_property
    def entries(self) -> list[Entry]:
        about = Entry.objects.filter(subject=self.subject.ref).select_related("scope", "writer")
        return list(about.order_by("purpose", "created_at"))

    @cached_property
    def cards(self) -> QuerySet[Card]:
        about = CardSubject.objects.filter(subject=self.subject).values("card")
        return Card.objects.filter(id__in=about, erased_at=None).select_related("scope").order_by("created_at")

    @cached_property
    def sessions(self) -> QuerySet[Session]:
        return self.subject.sessions.exclude(use_case="").select_related("agent").order_by("created_at")

    @cached_property
    def readers(self) -> list[dict[str, Any]]:
        """Returns each reader, and the person whom they acted for, by purpose."""
        usage, rows = usage_of(entry.id for entry in self.entries), defaultdict(list)
        for entry in self.entries:
            for use in usage[entry.id].uses:
                rows[entry.purpose, use.reader, use.user].append(use)
        handles = dict(
            Principal.objects.filter(id__in={each for key in rows for each in key[1:]}).values_list("id", "handle")
        )
        return [
            {
                "purpose": purpose,
                "reader": handles[reader],
                "user": handles[user] if user else None,
                "reads": sum(use.count for use in uses),
                "last_at": max(use.last_at for use in uses),
            }
            for (purpose, reader, user), uses in rows.items()
        ]

    def as_document(self) -> dict[str, Any]:
        versions = defaultdict(list)
        for row in (
            Entry.history.filter(id__in=[each.id for each in self.entries]).select_related("writer").order_by("version")
        ):
            said = {name: getattr(row, name) for name in ("version", "text", "key", "tags", "data", "triple", "source")}
            versions[row.id].append({**said, "retired": row.retired, "writer": row.writer.handle, "at": row.updated_at})
        asked = Manifest.objects.filter(subject=self.subject.ref).exclude(question="")
        flags = Flag.objects.filter(entry__in=self.entries).order_by("created_at")
        cards = self.cards.prefetch_related("revisions", "comments__author", "subjects")
        return {
            "format": FORMAT,
            "version": VERSION,
            "subject": self.subject.ref,
            "exported_at": timezone.now(),
            "consents": list(map(described, self.consents)),
            "entries": [
                {"id": e.id, "purpose": e.purpose, "scope": e.scope.address, "kind": e.kind, "versions": versions[e.id]}
                for e in self.entries
            ],
            "flags": list(flags.values("entry", "version", "created_at", "reason")),
            "quarantines": [
                {"entry": e.id, "reason": e.quarantine_reason} for e in self.entries if e.quarantine_reason
            ],
            "cards": [self._card(card) for card in cards],
            "corrections": list(self._corrections().values("created_at", "text", "question", "answer")),
            "questions": list(asked.values("created_at", "question")),
            "feedback": list(Feedback.objects.filter(subjects=[self.subject.id]).values("created_at", "comment")),
            "sessions": [
                {
                    "use_case": each.use_case,
                    "agent": each.agent.handle,
                    "at": each.created_at,
                    "state": {value.key: json.loads(value.json) for value in each.state.all()},
                }
                for each in self.sessions.prefetch_related("state")
            ],
            "readers": self.readers,
        }

    def _corrections(self) -> QuerySet[Correction]:
        """Returns the corrections about this subject alone. One that is also about another would disclose them."""
        return Correction.objects.filter(subjects=[self.subject.id]).order_by("created_at")

    def _card(self, card: Card) -> dict[str, Any]:
        """Describes a card. If it is about other subjects too, only the changes about this one are included."""
        is_shared = any(each.subject_id != self.subject.id for each in card.subjects.all())
        came_of_them = any(not each.purpose for each in card.subjects.all())  # so its general text may tell of them
        own = {str(entry.id) for entry in self.entries}

        def revision(each: Revision) -> dict[str, Any]:
            prose = {"correction": each.correction, "source": each.source, "cases": list(map(draft_of, each.cases))}
            theirs = [c for c in each.changes if c.get("subject") == self.subject.ref or c.get("entry") in own]
            changes = each.changes if came_of_them and not is_shared else theirs
            return {"at": each.created_at, "changes": changes, **({} if is_shared else prose)}

        comments = [] if is_shared else [{"by": c.author.handle, "text": c.text} for c in card.comments.all()]
        return {
            "id": card.id,
            "scope": card.scope.address,
            "state": card.state,
            "shared_with_other_subjects": is_shared,
            "reason": None if is_shared else card.reason or None,
            "revisions": [revision(each) for each in sorted(card.revisions.all(), key=lambda each: each.number)],
            "comments": comments,
        }


def described(consent: Consent) -> dict[str, Any]:
    return {
        **{name: getattr(consent, name) for name in ("id", "purpose", "basis", "evidence", "ended_at")},
        "state": consent.end or "in_force",
        "recorded_by": consent.recorded_by.handle,
        "recorded_at": consent.created_at,
    }


def open_subject_records(subject: Subject, *, actor: Actor) -> SubjectRecords:
    actor.require_compliance()
    record("subject.viewed", subject, actor=actor)
    return SubjectRecords(subject)


def export_subject(subject: Subject, *, actor: Actor) -> dict[str, Any]:
    actor.require_compliance()
    if subject.erased_at:
        raise Conflict("erased", "That subject has been erased, so nothing is held.")
    record("subject.exported", subject, actor=actor)
    return SubjectRecords(subject).as_document()

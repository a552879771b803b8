"""Finds what the legal holds cover."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from corrections.models import Card, Case, Comment, Correction, Feedback, Repeat, Replay
from memgov.gateway.models import Manifest
from memgov.privacy.models import Hold
from memgov.privacy.plan import ErasurePlan
from memgov.store.models import Consent, Entry, Flag, Session

SAID: dict[str, Any] = {"corrections": Correction, "feedback": Feedback, "questions": Manifest}


def standing_holds() -> QuerySet[Hold]:
    return (
        Hold.objects.filter(lifted_at=None).select_related("subject", "principal", "placed_by").order_by("created_at")
    )


def entries_under(holds: QuerySet[Hold]) -> Q:
    return Q(subject__in=holds.exclude(subject=None).values("subject__ref")) | Q(
        scope__holder__in=holds.exclude(principal=None).values("principal")
    )


def cards_under(holds: QuerySet[Hold]) -> QuerySet[Card]:
    return Card.objects.filter(
        Q(subjects__subject__in=holds.values("subject")) | Q(scope__holder__in=holds.values("principal"))
    )


def said_under(holds: QuerySet[Hold]) -> dict[str, Q]:
    """Returns a filter for each sort of thing that was said by, to or about those under the holds."""
    people, subjects = holds.exclude(principal=None).values("principal"), holds.exclude(subject=None)
    about = Q(user__in=people) | Q(subjects__overlap=list(subjects.values_list("subject", flat=True)))
    return {
        "corrections": about | Q(sender__in=people),
        "feedback": about | Q(reader__in=people),
        "questions": Q(user__in=people) | Q(reader__in=people) | Q(subject__in=subjects.values("subject__ref")),
    }


def held_among(mention_ids: Collection[str]) -> dict[str, Hold]:
    """Returns the hold that covers each of these mentions, for those that one does."""
    wanted, held = ErasurePlan(), dict[str, Hold]()
    for sort, _, row_id in (each.partition(":") for each in mention_ids):
        wanted[sort].add(UUID(row_id))
    for hold in standing_holds():
        one = Hold.objects.filter(id=hold.id)
        entries, cards = Entry.objects.filter(entries_under(one)), cards_under(one)
        covered: dict[str, QuerySet[Any]] = {
            "entries": entries,
            "flags": Flag.objects.filter(entry__in=entries),
            "cards": cards,
            "comments": Comment.objects.filter(card__in=cards),
            "repeats": Repeat.objects.filter(card__in=cards),
            "replays": Replay.objects.filter(revision__card__in=cards),
            "cases": Case.objects.filter(receipt__card__in=cards),
            "sessions": Session.objects.filter(Q(subject=hold.subject) if hold.subject else Q(user=hold.principal)),
            "consents": Consent.objects.filter(subject__in=one.values("subject")),
            "holds": one,
            **{sort: SAID[sort].objects.filter(said) for sort, said in said_under(one).items()},
        }
        for sort, rows in covered.items():
            held |= {f"{sort}:{each}": hold for each in rows.filter(id__in=wanted[sort]).values_list("id", flat=True)}
    return held

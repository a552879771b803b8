"""Keeps the questions asked of the scopes that opt in. A question is kept on its read's manifest."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memgov.core.scanning import masked
from memgov.gateway.models import Manifest
from memgov.store.models import Scope, Subject
from memgov.store.subjects import SubjectAccess, in_force

LONGEST = 500  # characters that are kept
_MASKED_WITHIN = 2 * LONGEST  # so that a secret which the cut runs through is still found


def to_keep(
    question: str | None, subject: str | None, scopes: Sequence[Scope], access: SubjectAccess
) -> dict[str, Any]:
    """Returns the manifest's fields for a read's subject and question. The question needs a basis in force for them."""
    keeping = [scope.id for scope in scopes if scope.keep_questions_days]
    about = next(iter(access.about))._asdict() if access.about else {}
    if subject and not about:
        return {"subject": subject} if Subject.objects.filter(ref=subject).exists() else {}
    if not (question and keeping):
        return about
    return {"question": masked(question[:_MASKED_WITHIN])[:LONGEST], "asked_of": keeping, **about}


def _within_time(scope: Scope) -> Q:
    since = timezone.now() - timedelta(days=scope.keep_questions_days)
    return Q(asked_of__contains=[scope.id], created_at__gt=since)


def questions_of(scope: Scope) -> QuerySet[Manifest]:
    """Returns the manifests whose questions the scope still keeps, the newest first."""
    has_basis = Q(subject="") | Exists(in_force().filter(subject__ref=OuterRef("subject"), purpose=OuterRef("purpose")))
    kept = Manifest.objects.exclude(question="").filter(_within_time(scope), has_basis).order_by("-created_at")
    return kept if scope.keep_questions_days else kept.none()


def forget_old_questions(but: Q) -> None:
    """Empties the questions that no scope keeps any longer."""
    old = Manifest.objects.exclude(question="").exclude(but)
    for scope in Scope.objects.filter(keep_questions_days__gt=0):
        old = old.exclude(_within_time(scope))
    old.update(question="", asked_of=[])

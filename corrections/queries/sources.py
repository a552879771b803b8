"""Finds sources, their passages and their findings, as an actor may see them."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from corrections.models import Finding, Passage, Source, SourceScope
from memgov.core.errors import NotFound
from memgov.core.inputs import parse_id
from memgov.store.models import GOVERNED, Entry, Scope
from memgov.store.queries import scopes_approved_by
from memgov.tenancy.actor import Actor


def scopes_sourced_by(actor: Actor) -> QuerySet[Scope]:
    """Returns the scopes whose sources a person looks after: those they approve, and an admin's governed ones."""
    approved = Q(id__in=scopes_approved_by(actor).values("id"))
    return Scope.objects.filter(approved | Q(level__in=GOVERNED, is_active=True) if actor.is_admin else approved)


def readable_sources(actor: Actor) -> QuerySet[Source]:
    """Returns retired sources too, since receipts lead to them."""
    return Source.objects.filter(id__in=SourceScope.objects.filter(scope__in=scopes_sourced_by(actor)).values("source"))


def listed_sources(actor: Actor) -> QuerySet[Source]:
    sources = readable_sources(actor).filter(retired_at=None).select_related("current").defer("current__content")
    return sources.prefetch_related("scopes")


def access_source(source_id: str | UUID, *, actor: Actor) -> Source:
    sources = readable_sources(actor).select_related("current").defer("current__content")
    if source := sources.filter(id=parse_id(source_id, "source")).first():
        return source
    raise NotFound("source")


def may_change(source: Source, actor: Actor) -> bool:
    return not source.scopes.filter(is_active=True).exclude(id__in=scopes_sourced_by(actor)).exists()


def sources_of(scope_id: UUID) -> QuerySet[Source]:
    return Source.objects.filter(scopes=scope_id, retired_at=None)


def readable_passages(ids: Iterable[str | UUID | None], actor: Actor) -> dict[str, Passage]:
    """Returns, by id, those of the passages that the actor may read."""
    if not (wanted := set(filter(None, ids))) or not actor.is_person:
        return {}
    passages = Passage.objects.filter(id__in=wanted, erased_at=None, edition__source__in=readable_sources(actor))
    loaded = passages.select_related("edition__source").defer("vectors", "edition__content")
    return {str(passage.id): passage for passage in loaded}


def standing_findings() -> QuerySet[Finding]:
    """Returns the findings whose entries are live and have the text that was found at odds."""
    same_text = Entry.history.filter(id=OuterRef("entry"), version=OuterRef("version"), text=OuterRef("entry__text"))
    return Finding.objects.filter(Exists(same_text), entry__retired=False, entry__erased_at=None)


def open_findings() -> QuerySet[Finding]:
    return standing_findings().filter(edition__source__current=F("edition"), edition__source__retired_at=None)


def findings_of(source: Source, actor: Actor) -> QuerySet[Finding]:
    return open_findings().filter(edition__source=source, entry__scope__in=scopes_sourced_by(actor))

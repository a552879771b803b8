"""Adds, renews and retires sources, and asks the worker what they say of a text."""

import base64
import hashlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath
from typing import Annotated, Any, Self, TypeVar
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from pydantic import Field, StrictInt, model_validator

from audit.actions import record
from corrections.cards import lifecycle
from corrections.checks.conflicts import CHECK
from corrections.checks.run import awaits_source
from corrections.checks.verdict import NO_SOURCE, OUTDATED
from corrections.models import UNDECIDED, Card, CheckRun, Edition, Source, SourceQuery, SourceScope, State
from corrections.queries.sources import access_source, may_change, scopes_sourced_by, sources_of
from corrections.sources.documents import FORMATS
from memgov.core import jobs, outbound
from memgov.core.errors import Conflict, Forbidden, Invalid, TooLarge, Unavailable
from memgov.core.inputs import Input, NotBlank
from memgov.core.locks import lock
from memgov.core.scanning import masked
from memgov.core.tenant import current_tenant_id, in_tenant
from memgov.gateway.visibility import access_scope
from memgov.store.actions.scopes import lock_scopes
from memgov.store.models import Scope
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import outbound_hosts

READ, FIND_DRIFT, ANSWER = "sources.read", "sources.find_drift", "sources.answer"
MAX_SOURCES = 500  # of one scope
DEFAULT_REFRESH_HOURS = 24
PATIENCE = 30  # seconds for which a request waits for the worker
T = TypeVar("T")


class SourceFile(Input):
    path: Annotated[str, Field(min_length=1, max_length=500)]
    content_base64: str


class NewSource(Input):
    name: Annotated[str, Field(max_length=200), NotBlank]
    scopes: list[str] = Field(min_length=1, max_length=100)
    file: SourceFile | None = None
    url: outbound.Url | None = None
    refresh_hours: Annotated[StrictInt, Field(ge=1, le=24 * 365)] | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.file is None) == (self.url is None):
            raise ValueError("Give either a file or a url")
        if self.file and self.refresh_hours:
            raise ValueError("Only a url is refreshed, so leave out refresh_hours")
        return self


class TextToCheck(Input):
    scope: str
    text: Annotated[str, Field(max_length=8000), NotBlank]


def require_person(actor: Actor) -> None:
    if not actor.is_person:
        raise Forbidden(
            "agents_never_add_sources", "An agent can never add or change a source. An approver or an admin can."
        )


def _not_allowed() -> Forbidden:
    return Forbidden(
        "not_approver", "A source is looked after by an admin, or by someone who approves each of its scopes."
    )


def _sourced_scope(address: str, actor: Actor) -> Scope | None:
    level, _, name = address.partition("/")
    return scopes_sourced_by(actor).filter(level=level, name=name).first()


def _decoded(file: SourceFile) -> tuple[bytes, str]:
    """Returns the file's bytes and its format."""
    if (format := FORMATS.get(PurePosixPath(file.path).suffix.lower())) is None:
        raise Invalid.field("file", f"A source's file name must end in one of {', '.join(FORMATS)}.")
    try:
        content = base64.b64decode("".join(file.content_base64.split()), validate=True)
    except ValueError:
        raise Invalid.field("file.content_base64", "Must be base64.") from None
    if len(content) > (limit := settings.MEMGOV_MAX_SOURCE_BYTES):
        raise TooLarge(
            "too_large", f"The file has {len(content):,} bytes, and the limit for a source is {limit:,}. Split it."
        )
    if not content:
        raise Invalid.field("file", "The file is empty.")
    return content, format


@transaction.atomic
def add_source(new: NewSource, *, actor: Actor) -> Source:
    require_person(actor)
    scopes = [_sourced_scope(address, actor) for address in dict.fromkeys(new.scopes)]
    if not all(scopes):
        raise _not_allowed()
    upload = new.file and _decoded(new.file)
    if new.url and not outbound.is_listed(new.url, outbound_hosts()):
        raise Invalid.field("url", outbound.not_listed(new.url))
    locked = lock_scopes(scope.id for scope in scopes if scope)
    for scope in (each for each in locked.values() if sources_of(each.id).count() >= MAX_SOURCES):
        raise Conflict("too_many_sources", f"{scope} has {MAX_SOURCES} sources, which is the limit. Retire one first.")
    source = Source(name=masked(new.name.strip())[:200], added_by=actor.principal, url=new.url or "")
    if new.url:
        source.refresh_hours, source.refresh_at = new.refresh_hours or DEFAULT_REFRESH_HOURS, timezone.now()
    source.save()
    SourceScope.objects.bulk_create(SourceScope(source=source, scope=scope) for scope in locked.values())
    record("source.added", source, actor=actor, scopes=list(locked), host=urlsplit(source.url).hostname)
    if upload:
        store_edition(source, *upload, digest=hashlib.sha256(upload[0]).hexdigest(), actor=actor)
    else:
        check_cards_again(source)
    jobs.enqueue(READ, source.id, lane=source.id)
    return source


def lock_source(source: Source) -> Source:
    """Locks the source's scopes and then the source, so that no card is published while its editions change."""
    lock_scopes(source.scopes.values_list("id", flat=True))
    return lock(Source.objects.all(), [source.id])[source.id]


def _source_to_change(source_id: str | UUID, actor: Actor) -> Source:
    require_person(actor)
    source = lock_source(access_source(source_id, actor=actor))
    if not may_change(source, actor):
        raise _not_allowed()
    if source.retired_at:
        raise Conflict("retired", "This source is retired. Add it again as a new one.")
    return source


@transaction.atomic
def add_edition(source_id: str | UUID, file: SourceFile, *, actor: Actor) -> tuple[Source, bool]:
    """Returns the source, and whether the file differs from its newest edition and so made a new one."""
    source = _source_to_change(source_id, actor)
    content, format = _decoded(file)
    is_new = store_edition(source, content, format, digest=hashlib.sha256(content).hexdigest(), actor=actor)
    if source.is_unread:
        jobs.enqueue(READ, source.id, lane=source.id)
    return source, is_new


def store_edition(source: Source, content: bytes, format: str, *, digest: str, actor: Actor) -> bool:
    """Gives a locked source its next edition, unread, unless the newest is the same. Returns whether it did."""
    same = source.editions.filter(number=source.latest, digest=digest, format=format)
    is_new = not same.exists()
    # An edition that could not be read is tried again, since the cause may have been a busy host.
    if is_new or same.exclude(error="").update(content=content, error=""):
        source.latest += is_new
        source.state, source.error, source.is_unread = Source.State.PROCESSING, "", True
        source.save()
    if not is_new:
        return False
    supplier = actor.principal if actor.is_person else source.added_by  # whoever named a URL answers for it
    edition = Edition.objects.create(
        source=source, number=source.latest, supplier=supplier, format=format, digest=digest, content=content
    )
    record("source.edition_added", source, actor=actor, edition=edition.id, number=edition.number, digest=digest)
    check_cards_again(source)
    return True


@transaction.atomic
def retire_source(source_id: str | UUID, *, actor: Actor) -> Source:
    """Stops checking against a source. Its editions stay, for the receipts that name them."""
    source = _source_to_change(source_id, actor)
    source.retired_at, source.refresh_at, source.is_unread = timezone.now(), None, False
    source.save()
    source.editions.update(content=None)
    record("source.retired", source, actor=actor)
    check_cards_again(source)
    return source


def check_cards_again(source: Source) -> None:
    """Takes away the verdicts of the waiting cards in a locked source's scopes, and queues new checks.

    While a scope has an unread source, its checks are left for the reading of that source to queue.
    """
    waiting = Card.objects.filter(scope__in=source.scopes.all(), state__in=UNDECIDED)
    CheckRun.objects.filter(revision__in=waiting.values("current")).update(not_run=OUTDATED)
    waiting.exclude(verdict="").update(verdict="", updated_at=timezone.now())
    ready = waiting.filter(scope__in=[scope.id for scope in source.scopes.all() if not awaits_source(scope.id)])
    for card_id, revision_id, scope_id, state in ready.values_list("id", "current", "scope", "state"):
        if state == State.APPROVED:
            jobs.enqueue(lifecycle.DECIDE, card_id, lane=scope_id)
        else:
            jobs.enqueue(CHECK, revision_id)


def check_text(asked: TextToCheck, *, actor: Actor) -> dict[str, Any]:
    """Returns the result, reason and passage ids for a text. The worker has the model, so this waits for it."""
    scope = _sourced_scope(asked.scope, actor) or access_scope(asked.scope, actor=actor)
    if not sources_of(scope.id).exists():
        return {"result": "not_found", "reason": NO_SOURCE, "passages": []}

    def ask() -> UUID:
        query = SourceQuery.objects.create(scope=scope, text=masked(asked.text))
        jobs.enqueue(ANSWER, query.id)
        return query.id

    query, deadline = SourceQuery.objects.filter(id=_committed_at_once(ask)), time.monotonic() + PATIENCE
    try:
        while (answer := query.values_list("answer", flat=True).first()) is None and time.monotonic() < deadline:
            time.sleep(0.03)
    finally:
        _committed_at_once(query.delete)
    if answer is None or "fault" in answer:
        fault = answer["fault"] if answer else "No worker answered in time. Try again shortly."
        raise Unavailable("check_not_run", f"The text was not checked. {fault}", retry_after=5)
    return dict(answer)


def _committed_at_once(work: Callable[[], T]) -> T:
    """Does the work on a connection of its own, since a request commits nothing until it is answered."""
    tenant_id = current_tenant_id()

    def apart() -> T:
        try:
            with in_tenant(tenant_id):
                return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(apart).result()

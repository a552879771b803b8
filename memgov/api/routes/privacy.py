from collections.abc import Collection
from dataclasses import asdict
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from ninja import Query, Router, Status
from pydantic import BaseModel, Field

from corrections.actions.consent import NewConsent, record_consent, withdraw_consent
from memgov.api import shapes
from memgov.api.requests import READS, Request
from memgov.api.routes.paging import Paging
from memgov.core.pages import page
from memgov.privacy import models
from memgov.privacy.actions import erase as erasing
from memgov.privacy.actions import holds
from memgov.privacy.certificates import sign_certificate
from memgov.privacy.mentions import Terms, search_mentions, search_reference, written_beside
from memgov.privacy.queries import access_erasure, subject_named
from memgov.privacy.subject_records import described, export_subject
from memgov.store import models as store
from memgov.tenancy.actor import Actor

router = Router(tags=["Consent and erasure"])


class Consent(shapes.Shape):
    id: UUID
    subject: str
    purpose: str
    basis: store.Basis
    evidence: str
    state: Literal["in_force", "replaced", "withdrawn", "erased"]
    recorded_by: str
    recorded_at: datetime
    ended_at: datetime | None


class AgentThatRead(shapes.Shape):
    agent: str
    reads: int
    last_at: datetime


class Mention(shapes.Shape):
    id: str
    what: str
    scope: str | None
    excerpt: str
    hold: str | None = Field(description="A warning, if a legal hold covers it or a subject whom it names.")


class Mentions(shapes.Shape):
    items: list[Mention]
    truncated: bool


class Erasure(shapes.Shape):
    id: UUID
    of: models.Erasure.Of
    state: models.ErasureState
    counts: dict[str, int]
    readers: list[AgentThatRead] = Field(description="The agents that had read it, and so may have copies.")
    requested_by: str
    created_at: datetime
    destroyed_at: datetime | None
    blocked_by: str | None = Field(None, description="Of a dry run: the legal hold that would refuse it.")
    mentions: Mentions | None = Field(None, description="Of a dry run: other text with the subject's reference.")
    left: list[Mention] = Field(
        description="For compliance: general entries that came of the subject's sessions or reads, and stay."
    )


class Certificate(shapes.Shape):
    format: int
    kind: Literal["erasure_certificate"]
    content: dict[str, Any] = Field(description="What the certificate's page states.")
    key: str = Field(description="The log's Ed25519 public key, in hex.")
    signature: str


class CertificateQuery(BaseModel):
    ref: str = Field("", description="The subject's reference. It is stated if it is theirs, and compliance asks.")


class Hold(shapes.Shape):
    id: UUID
    subject: str | None
    principal: str | None
    reason: str
    lifted_at: datetime | None


def _erasure(erasure: models.Erasure, actor: Actor, taken: Collection[str] = ()) -> dict[str, Any]:
    plain = ("id", "of", "state", "counts", "readers", "created_at", "destroyed_at")
    left = [asdict(each) for each in written_beside(erasure.subject) if actor.is_compliance and each.id not in taken]
    return {name: getattr(erasure, name) for name in plain} | {
        "requested_by": erasure.requested_by.handle,
        "left": left,
    }


def _hold(hold: models.Hold) -> dict[str, Any]:
    on = {"subject": hold.subject and hold.subject.ref, "principal": hold.principal and hold.principal.handle}
    return {"id": hold.id, "reason": hold.reason, "lifted_at": hold.lifted_at, **on}


@router.post("/subjects/{ref}/consents", response={201: Consent})
def add_consent(request: Request, ref: str, body: NewConsent) -> Status[Any]:
    """Records a basis, as compliance or an agent with record_consent. After a withdrawal, only compliance may."""
    return Status(201, described(record_consent(ref, body, actor=request.actor)) | {"subject": ref})


@router.delete("/subjects/{ref}/consents/{purpose}", response=Consent)
def remove_consent(request: Request, ref: str, purpose: str) -> dict[str, Any]:
    """From the next read, nothing about the subject is served for that purpose. Nothing is erased."""
    return described(withdraw_consent(ref, purpose, actor=request.actor)) | {"subject": ref}


@router.get("/subjects/{ref}/consents", response=shapes.Listing[Consent])
def list_consents(request: Request, ref: str, query: Query[Paging]) -> dict[str, Any]:
    """Lists every record of a basis, oldest first, for compliance."""
    request.actor.require_compliance()
    found = page(subject_named(ref).consents.select_related("recorded_by"), limit=query.limit, cursor=query.cursor)
    return {"items": [described(each) | {"subject": ref} for each in found.items], "next_cursor": found.next_cursor}


@router.get("/subjects/{ref}/export", response=dict[str, Any])
def export_for_subject(request: Request, ref: str) -> dict[str, Any]:
    """Answers an access request with consents, every version of every entry, cards, sessions and readers."""
    request.actor.require_compliance()
    return export_subject(subject_named(ref), actor=request.actor)


@router.post("/mentions", response=Mentions, tags=[READS])
def find_mentions(request: Request, body: Terms) -> dict[str, Any]:
    """Finds text anywhere that holds one of the terms, for compliance. The terms are not stored."""
    found, truncated = search_mentions(body, actor=request.actor)
    return {"items": [asdict(each) for each in found], "truncated": truncated}


@router.post("/erasures", response=Erasure)
def request_erasure(request: Request, body: erasing.ErasureRequest) -> dict[str, Any]:
    """Erases what is named. It is unreadable once this answers, and `destroyed` once a sweep has found nothing."""
    done = erasing.erase(body, actor=request.actor)
    shown = _erasure(done.erasure, request.actor, {f"entries:{each}" for each in done.found["entries"]})
    if body.dry_run and body.subject:
        found, truncated = search_reference(done.erasure.subject, actor=request.actor)
        shown["mentions"] = {"items": [asdict(each) for each in found], "truncated": truncated}
    return shown | {"blocked_by": done.hold and erasing.why_held(done.hold, request.actor)}


@router.get("/erasures/{id}", response=Erasure)
def get_erasure(request: Request, id: str) -> dict[str, Any]:
    return _erasure(access_erasure(id, actor=request.actor), request.actor)


@router.get("/erasures/{id}/certificate", response=Certificate)
def get_certificate(request: Request, id: str, query: Query[CertificateQuery]) -> dict[str, Any]:
    """Signs the certificate of a destroyed erasure. Saved as a file, it is checked by `memgov audit verify`."""
    return asdict(sign_certificate(access_erasure(id, actor=request.actor), query.ref, actor=request.actor))


@router.post("/holds", response={201: Hold})
def add_hold(request: Request, body: holds.NewHold) -> Status[Any]:
    """Until it is lifted, no erasure, forgetting or retention takes anything of that subject or person."""
    return Status(201, _hold(holds.place_hold(body, actor=request.actor)))


@router.delete("/holds/{id}", response=Hold)
def remove_hold(request: Request, id: str) -> dict[str, Any]:
    return _hold(holds.lift_hold(id, actor=request.actor))

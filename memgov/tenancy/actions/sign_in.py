import hashlib
import json
import math
from datetime import timedelta
from typing import Any

from allauth.mfa.models import Authenticator
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from audit.actions import record, record_refusal
from memgov.core import throttle
from memgov.core.errors import Conflict, Forbidden, Invalid, Refusal, TooFast, Unauthenticated
from memgov.core.tenant import in_tenant
from memgov.tenancy import credentials
from memgov.tenancy.access import Of, State, ask_second_person, needs_second_person, note_wider_access, requests
from memgov.tenancy.actions.provisioning import follow_groups_claim
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import AccessChange, Principal, SignInLink, Tenant
from memgov.tenancy.queries import current_tenant
from memgov.tenancy.sign_in_policy import sign_in_of
from memgov.tenancy.stops import record_stops

INVITATION_LIFE = timedelta(days=7)
LINK_LIFE = timedelta(days=1)
WINDOW = timedelta(minutes=15)
TRIES_PER_ACCOUNT = 5
TRIES_PER_ADDRESS = 100  # an office shares one address


@transaction.atomic
def make_link(person: Principal, *, actor: Actor) -> str:
    """Creates a single-use sign-in link and returns its secret, which is not stored."""
    actor.require_admin()
    if person.kind != Principal.Kind.PERSON:
        raise Invalid("not_a_person", f"{person.handle} is {person.a_kind}, and only staff sign in.")
    if not person.is_active:
        raise Conflict("deactivated", f"{person.handle} is deactivated: reactivate them first.")
    is_invitation = not actor.is_system
    if is_invitation:
        if "oidc" in sign_in_of(current_tenant()).require:
            raise Conflict("oidc_required", "People here use single sign-on, which needs their email and no link.")
        if person.last_login and not (has_no_way_in(person) and agreed_invitations(person, actor).delete()[0]):
            raise Forbidden(
                "already_signed_in",
                "They have signed in before, so whoever runs the server makes their link, with memgov login. "
                "If they never set a password, you can ask a second person to agree to another invitation.",
            )
        person.links.filter(is_invitation=True).delete()
        note_wider_access(Of.INVITATION, person, actor=actor)
    secret = credentials.make("in")
    SignInLink.objects.create(
        person=person,
        digest=credentials.digest(secret),
        expires_at=timezone.now() + (INVITATION_LIFE if is_invitation else LINK_LIFE),
        is_invitation=is_invitation,
    )
    record("link.created", person, actor=actor, invitation=is_invitation)
    return secret


def has_no_way_in(person: Principal) -> bool:
    return not (person.has_usable_password() or person.identity)


def agreed_invitations(person: Principal, actor: Actor) -> QuerySet[AccessChange]:
    return requests(State.AGREED).filter(of=Of.INVITATION, by=actor.id, principal=person)


def may_ask_to_invite_again(person: Principal, *, actor: Actor) -> bool:
    is_locked_out = person.kind == Principal.Kind.PERSON and person.is_active and has_no_way_in(person)
    return is_locked_out and needs_second_person(actor)


@transaction.atomic
def ask_to_invite_again(person: Principal, *, actor: Actor) -> None:
    """Asks for a link for someone who used theirs and set no password. The admin could use it, so another agrees."""
    actor.require_admin()
    if not may_ask_to_invite_again(person, actor=actor):
        raise Forbidden("already_signed_in", "Only whoever runs the server can make them a link, with memgov login.")
    ask_second_person(Of.INVITATION, person, actor=actor)


def _is_void(link: SignInLink) -> bool:
    signed_in = link.person.last_login
    is_needless = signed_in is not None and (signed_in >= link.created_at or not has_no_way_in(link.person))
    return link.expires_at <= timezone.now() or (link.is_invitation and is_needless)


def sign_in_by_link(secret: str, *, address: str) -> tuple[Principal, bool]:
    """Uses up a sign-in link. Returns the person, and whether the link was an admin's invitation."""
    count_try(f"address:{address}", TRIES_PER_ADDRESS)
    refusal = Unauthenticated("link_invalid", "This link has been used or has expired.")
    tenant_id = credentials.tenant_of(secret)
    if tenant_id is None:
        raise refusal
    with in_tenant(tenant_id):
        links = SignInLink.objects.select_for_update(of=["self"]).select_related("person")
        link = links.filter(digest=credentials.digest(secret), person__is_active=True).first()
        if link and not _is_void(link):
            link.delete()
            return _sign_in(link.person, "invitation" if link.is_invitation else "link", address), link.is_invitation
        if Tenant.objects.filter(id=tenant_id).exists():
            record_refusal(refusal, actor=None, attempted="sign in by link", target_id=link.person_id if link else None)
    raise refusal


def tenant_called(name: str) -> Tenant | None:
    """Returns the tenant of this name, or None. The name may be blank where there is only one tenant."""
    tenants = list((Tenant.objects.filter(name=name) if name else Tenant.objects.all())[:2])
    return tenants[0] if len(tenants) == 1 else None


def sign_in_by_provider(tenant: Tenant, claims: dict[str, Any], *, address: str) -> Principal:
    """Signs in an existing person by the provider's id or, the first time, by a verified email that only they have."""
    provider = sign_in_of(tenant).oidc
    assert provider
    identity = hashlib.sha256(json.dumps([provider.issuer, claims["sub"]]).encode()).hexdigest()
    is_verified = claims.get("email_verified", provider.trust_email) in (True, "true")
    email = claims.get("email") if is_verified else None
    refusal = Forbidden("unknown_identity", "Nobody here has that account's verified email. Ask an admin to add you.")
    with in_tenant(tenant.id):
        lock_tenant()
        people = Principal.objects.filter(kind=Principal.Kind.PERSON)
        found = list(people.filter(identity=identity))
        if not found and isinstance(email, str) and email.isascii() and email.isprintable() and email:
            found = list(people.filter(email__iexact=email, is_active=True))
        if len(found) == 1 and found[0].is_active and found[0].identity in ("", identity):
            people.filter(id=found[0].id).update(identity=identity)
            follow_groups_claim(found[0], claims)
            return _sign_in(found[0], "oidc", address)
        record_refusal(refusal, actor=None, attempted="single sign-on", target_id=found[0].id if found else None)
    raise refusal


@transaction.atomic
def reset_sign_in(person: Principal, *, actor: Actor) -> None:
    """Clears a person's authenticator and single sign-on identity. Only whoever runs the server may do this."""
    assert actor.is_system
    Authenticator.objects.filter(user=person).delete()
    Principal.objects.filter(id=person.id).update(identity="", deactivations=F("deactivations") + 1)
    record("person.sign_in_reset", person, actor=actor)
    record_stops(person)


def sign_in_by_password(name: str, password: str, *, address: str) -> Principal:
    """Signs in by password. `name` is `tenant/handle`, or the handle alone where there is only one tenant."""
    tenant_name, _, handle = name.strip().lower().rpartition("/")
    tenant = tenant_called(tenant_name)
    account = f"account:{tenant or tenant_name}/{handle}"
    count_try(f"address:{address}", TRIES_PER_ADDRESS)

    person = None
    if tenant:
        with in_tenant(tenant.id):
            person = Principal.objects.filter(handle=handle, kind=Principal.Kind.PERSON, is_active=True).first()
    try:
        if tenant and "oidc" in sign_in_of(tenant).require:
            raise Forbidden("oidc_required", "This organisation uses single sign-on, and no passwords.")
        count_try(account, TRIES_PER_ACCOUNT)
        if person is None:
            make_password(password)  # takes as long as a real check, so that timing does not show who exists
        else:
            with in_tenant(person.tenant_id):
                if person.check_password(password):
                    throttle.forget(account)
                    return _sign_in(person, "password", address)
        raise Unauthenticated("wrong_password", "That name and password do not match.")
    except Refusal as refusal:
        if tenant:
            with in_tenant(tenant.id):
                record_refusal(
                    refusal, actor=None, attempted="sign in by password", target_id=person.id if person else None
                )
        raise


def confirm_password(password: str, *, actor: Actor) -> None:
    key = f"confirm:{actor.id}"
    count_try(key, TRIES_PER_ACCOUNT)
    if not actor.principal.check_password(password):
        raise Forbidden("wrong_password", "That is not your current password.")
    throttle.forget(key)


@transaction.atomic
def set_password(password: str, *, actor: Actor) -> None:
    """Sets the actor's own password, which ends their other browser sessions."""
    actor.principal.set_password(password)
    actor.principal.save(update_fields=["password"])
    record("person.password_set", actor.principal, actor=actor)
    record_stops(actor.principal)


def count_try(key: str, limit: int) -> None:
    tries, seconds = throttle.count(key, window=WINDOW)
    if tries > limit:
        raise TooFast("too_many_tries", f"Too many tries. Try again in {math.ceil(seconds / 60)} minutes.")


def _sign_in(person: Principal, method: str, address: str) -> Principal:
    throttle.refund(f"address:{address}")
    person.last_login = timezone.now()
    person.save(update_fields=["last_login"])
    record("person.signed_in", person, actor=Actor(person), method=method)
    return person

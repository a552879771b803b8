"""The token with which an identity provider calls SCIM. A tenant has at most one in force."""

from django.db import transaction

from audit.actions import record
from memgov.core.errors import Conflict
from memgov.tenancy import credentials
from memgov.tenancy.access import Of, note_wider_access
from memgov.tenancy.actions.provisioning import provider_actor
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actions.tokens import revoke_token
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import PROVIDER, Token
from memgov.tenancy.sign_in_policy import sign_in_of


def _digest(secret: str) -> str:
    """Differs from every digest that REST and MCP look up, since they take no secret with a space in it."""
    return credentials.digest(f"scim {secret}")


@transaction.atomic
def make_scim_token(*, actor: Actor) -> str:
    """Replaces the token and returns the new secret, which is not stored. Only whoever runs the server may do this."""
    assert actor.is_system
    if not sign_in_of(lock_tenant()).scim:
        raise Conflict("scim_off", "SCIM is off. Put `scim: true` under sign_in in the fleet file, and apply it.")
    revoke_scim_token(actor=actor)
    provider, secret = provider_actor().principal, credentials.make("scim")
    token = provider.tokens.create(digest=_digest(secret), last_four=secret[-4:], created_by=actor.principal)
    record("token.created", provider, actor=actor, token=token.id, mode=token.mode)
    note_wider_access(Of.TOKEN, provider, actor=actor)
    return secret


@transaction.atomic
def revoke_scim_token(*, actor: Actor) -> bool:
    """Returns whether one was in force."""
    lock_tenant()
    tokens = list(Token.objects.filter(principal__handle=PROVIDER, revoked_at=None))
    for token in tokens:
        revoke_token(token, actor=actor)
    return bool(tokens)


def find_scim_token(secret: str) -> Token | None:
    return Token.objects.filter(digest=_digest(secret), principal__handle=PROVIDER).select_related("principal").first()

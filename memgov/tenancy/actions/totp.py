"""Manages the second factor: an authenticator app and recovery codes, which django-allauth keeps and checks."""

import base64
from datetime import timedelta
from typing import Any

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, validate_totp_code
from cryptography.fernet import Fernet, InvalidToken
from django.db import transaction
from django.utils.crypto import salted_hmac

from audit.actions import record
from memgov.core import throttle
from memgov.core.errors import Conflict, Forbidden
from memgov.core.locks import lock
from memgov.tenancy.actions.sign_in import TRIES_PER_ACCOUNT, count_try
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import current_tenant
from memgov.tenancy.stops import record_stops

CODE_LIFE = timedelta(seconds=90)  # its own 30 seconds, and as long either side for clocks


class Adapter(DefaultMFAAdapter):
    """Makes allauth encrypt authenticator secrets with a key that is not in the database."""

    def _cipher(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(salted_hmac("totp", "", algorithm="sha256").digest()))

    def encrypt(self, text: str) -> str:
        return self._cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return self._cipher().decrypt(encrypted_text).decode()
        except InvalidToken:
            fix = "Whoever runs it can put the key back, or run memgov login --reset."
            raise Conflict("secret_key_changed", f"The server's secret key has changed. {fix}") from None

    def get_totp_label(self, user: Any) -> str:
        return f"{current_tenant()}/{user.handle}"

    def get_totp_issuer(self) -> str:
        return "memgov"


def has_totp(person: Principal) -> bool:
    return Authenticator.objects.filter(user=person).exists()


def _wrong_code() -> Forbidden:
    return Forbidden(
        "wrong_code", "That code is wrong, or has been used. Wait for the next, and check the device's clock."
    )


def _is_unused(code: str, actor: Actor) -> bool:
    """Marks a code as used and says whether it was fresh. allauth remembers a used code in one process only."""
    return throttle.count(f"code:{actor.id}:{code}", window=CODE_LIFE)[0] == 1


@transaction.atomic
def add_totp(secret: str, code: str, *, actor: Actor) -> list[str]:
    """Adds an authenticator and returns the recovery codes, which are shown only this once."""
    person, code = lock(Principal.objects.all(), [actor.id])[actor.id], "".join(code.split())
    if has_totp(person):
        raise Conflict("has_totp", "You already have an authenticator. Remove it first.")
    if not (validate_totp_code(secret, code) and _is_unused(code, actor)):
        raise _wrong_code()
    TOTP.activate(person, secret)
    record("person.totp_added", person, actor=actor)
    return list(RecoveryCodes.activate(person).get_unused_codes())


def check_code(code: str, *, actor: Actor) -> None:
    """Checks an app or recovery code. Call it outside any block that a refusal rolls back, or the try is forgotten."""
    key, code = f"codes:{actor.id}", "".join(code.split())
    count_try(key, TRIES_PER_ACCOUNT)
    held = Authenticator.objects.filter(user=actor.principal) if code.isascii() and code.isdigit() else []
    accepted = next((each for each in held if each.wrap().validate_code(code)), None)
    if not (accepted and _is_unused(code, actor)):
        raise _wrong_code()
    throttle.forget(key)
    record("person.code_accepted", actor.principal, actor=actor, method=accepted.type)


def remove_totp(code: str, *, actor: Actor) -> None:
    check_code(code, actor=actor)
    Authenticator.objects.filter(user=actor.principal).delete()
    record("person.totp_removed", actor.principal, actor=actor)
    record_stops(actor.principal)

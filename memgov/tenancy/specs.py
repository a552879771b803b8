"""Defines what the fleet file and the console may say about a person, a team or an agent."""

import hashlib
import re
from typing import Annotated, Literal

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from pydantic import AfterValidator, Field

from memgov.core.inputs import Input
from memgov.tenancy.models import HANDLE_PATTERN, Role

ANYONE = "*"
HANDLE_RULE = "Must be 1 to 64 lower-case letters, digits, '-', '_' or '.'"
REMEMBER_FOR_USER, RECORD_CONSENT = "remember_for_user", "record_consent"


def handle_for(name: str) -> str:
    """Returns the handle for another system's id: the id if it is one, or else a digest, which shows no address."""
    is_handle = re.fullmatch(HANDLE_PATTERN, name)
    return name if is_handle else f"id-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:24]}"


def _handle(text: str) -> str:
    if not re.fullmatch(HANDLE_PATTERN, text):
        raise ValueError(HANDLE_RULE)
    return text


def _email(text: str) -> str:
    try:
        if text:
            validate_email(text)
    except ValidationError:
        raise ValueError("Must be an email address") from None
    return text


def _handle_or_anyone(text: str) -> str:
    return text if text == ANYONE else _handle(text)


Handle = Annotated[str, AfterValidator(_handle)]
HandleOrAnyone = Annotated[str, AfterValidator(_handle_or_anyone)]


class PrincipalSpec(Input):
    handle: Handle
    name: str = Field("", max_length=200)


class PersonSpec(PrincipalSpec):
    email: Annotated[str, Field(max_length=254), AfterValidator(_email)] = ""
    roles: list[Role] = []


class TeamSpec(PrincipalSpec):
    members: list[Handle] = []


class AgentSpec(PrincipalSpec):
    owner: Handle
    acts_for: list[HandleOrAnyone] = []
    capabilities: list[Literal["remember_for_user", "record_consent"]] = []
    purposes: list[Handle] | None = None
    writes: Literal["live", "reviewed"] = "live"
    staging: bool = False

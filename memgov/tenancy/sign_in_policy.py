import os
import re
from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from memgov.core.inputs import Input
from memgov.core.outbound import Url
from memgov.tenancy.models import Principal, Tenant
from memgov.tenancy.specs import Handle

# Packages above this one add themselves, each with a check of whether the current tenant has turned it on.
FINDING_BY_EMAIL: dict[str, Callable[[], bool]] = {}


class ProviderSpec(Input):
    issuer: Url
    client_id: str = Field(min_length=1, max_length=190)
    trust_email: StrictBool = False  # for a provider that vouches for its addresses without saying email_verified
    token_auth_method: Literal["client_secret_basic", "client_secret_post"] | None = None  # else as the provider lists


class SignInSpec(Input):
    oidc: ProviderSpec | None = None
    require: list[Literal["oidc", "totp"]] = []
    scim: StrictBool = False
    groups_claim: str | None = Field(None, min_length=1, max_length=200)
    groups_scope: str | None = Field(None, pattern=r"^[!#-\[\]-~]{1,200}$")  # if the claim must be asked for
    teams: dict[Handle, Annotated[str, Field(min_length=1, max_length=256)]] = {}  # each with the group that fills it

    @model_validator(mode="after")
    def _has_what_it_requires(self) -> Self:
        if "oidc" in self.require and not self.oidc:
            raise ValueError("To require oidc, give its issuer and client_id")
        if self.groups_claim and not (self.oidc and self.teams):
            raise ValueError("A groups_claim needs oidc, and teams to say which group fills which team")
        if self.groups_scope and not self.groups_claim:
            raise ValueError("A groups_scope needs a groups_claim")
        if self.teams and not (self.groups_claim or self.scim):
            raise ValueError("To fill teams, give a groups_claim or set scim to true")
        if self.scim and len(set(self.teams.values())) < len(self.teams):
            raise ValueError("With scim, a group fills one team, and two teams here name the same group")
        return self

    def manages(self, principal: Principal) -> bool:
        """Says whether the provider decides a person's name and email, or who the people in a team are."""
        return principal.handle in self.teams or (self.scim and bool(principal.provisioned))


def sign_in_of(tenant: Tenant) -> SignInSpec:
    return SignInSpec.model_validate(tenant.sign_in)


def chat_that_finds_by_email() -> str:
    """Names a connected chat in which an email address decides who a person is, or returns ""."""
    return next((name for name, is_on in FINDING_BY_EMAIL.items() if is_on()), "")


def secret_variable(tenant: Tenant, prefix: str = "MEMGOV_OIDC_SECRET") -> str:
    return f"{prefix}_" + re.sub("[^A-Z0-9]", "_", tenant.name.upper())


def client_secret(tenant: Tenant) -> str:
    """Reads the OIDC secret from the environment, so it is in no fleet file or backup. A public client has none."""
    return os.environ.get(secret_variable(tenant), "")

"""Saves and reads a tenant's time zone, ontology, purposes, model, allowed hosts, sign-in and log retention."""

from typing import Annotated, Any, Self

from django.conf import settings
from django.db import transaction
from pydantic import Field, StrictInt, model_validator

from audit.actions import record
from memgov.core.inputs import Input, Zone, described_as
from memgov.core.outbound import Host, Url
from memgov.store.models import Setup
from memgov.store.restrictions import record_tenant
from memgov.store.triples import Ontology
from memgov.tenancy.access import Of, note_wider_access
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor
from memgov.tenancy.sign_in_policy import SignInSpec
from memgov.tenancy.specs import Handle

_TENANT_FIELDS = ("time_zone", "log_years", "outbound_hosts", "sign_in")


class ModelSpec(Input):
    name: str = Field(min_length=1, max_length=200)
    url: Url | None = None
    timeout: float = Field(120, gt=0, le=600, strict=True)

    @model_validator(mode="after")
    def _require_endpoint(self) -> Self:
        if not (self.url or settings.MEMGOV_MODEL_URL):
            raise ValueError("A model needs a url, unless MEMGOV_MODEL_URL is set")
        return self


KeepDays = Annotated[StrictInt, Field(ge=1, le=36500)]
Where = Annotated[
    str,
    Field(pattern=r"^(user|agent|board|workflow|shared)(/[a-z0-9_.-]{1,64})?$"),
    described_as("Must be a level, such as user, or an address, such as workflow/kyc"),
]


class PurposeSpec(Input):
    name: Handle
    keep_days: KeepDays | None = None
    scopes: dict[Where, KeepDays] = Field({}, description="Days to keep in one scope, or in all of a level.")

    @model_validator(mode="before")
    @classmethod
    def _from_its_name(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"name": data}

    def days_in(self, address: str) -> int | None:
        return self.scopes.get(address) or self.scopes.get(address.partition("/")[0]) or self.keep_days


class SetupSpec(Input):
    purposes: list[PurposeSpec] = Field([], max_length=200)
    time_zone: Zone | None = None
    ontology: Ontology = Ontology()
    model: ModelSpec | None = None
    outbound_hosts: list[Host] | None = Field(None, max_length=200)
    sign_in: SignInSpec = SignInSpec()
    log_years: int = Field(5, ge=1, le=100, strict=True)


def ontology() -> Ontology:
    return Ontology.model_validate(Setup.objects.values_list("ontology", flat=True).first() or {})


def purposes() -> dict[str, PurposeSpec]:
    stored = Setup.objects.values_list("purposes", flat=True).first() or {}
    return {name: PurposeSpec.model_construct(name=name, **stored[name]) for name in sorted(stored)}


def configured_model() -> ModelSpec | None:
    stored = Setup.objects.values_list("model", flat=True).first()
    return ModelSpec.model_construct(**stored) if stored else None


@transaction.atomic
def save_setup(spec: SetupSpec, *, actor: Actor) -> list[str]:
    """Saves the settings and returns the names of those that changed. Facts that a new ontology forbids are kept."""
    actor.require_admin()
    tenant, setup = lock_tenant(), Setup.objects.get_or_create()[0]

    def snapshot() -> dict[str, Any]:
        return {name: getattr(setup, name) for name in ("ontology", "model", "purposes")} | {
            name: getattr(tenant, name) for name in _TENANT_FIELDS
        }

    old = snapshot()
    tenant.time_zone, tenant.log_years = spec.time_zone or "", spec.log_years
    tenant.outbound_hosts = spec.outbound_hosts and sorted(set(spec.outbound_hosts))
    tenant.sign_in = spec.sign_in.model_dump(exclude_defaults=True)
    setup.ontology = spec.ontology.model_dump(exclude_defaults=True)
    setup.model = spec.model.model_dump(exclude_defaults=True) if spec.model else None
    setup.purposes = {each.name: each.model_dump(exclude_defaults=True, exclude={"name"}) for each in spec.purposes}
    new = snapshot()
    changed = [name for name in new if new[name] != old[name]]
    if changed:
        tenant.save()
        setup.save()
        logged = [name for name in changed if name in (*_TENANT_FIELDS, "purposes")]
        before, after = ({name: side[name] for name in logged} for side in (old, new))
        record("tenant.changed", None, actor=actor, changed=changed, before=before, after=after)
    if {"outbound_hosts", "sign_in"} & set(changed):
        record_tenant()
    if new["sign_in"].get("oidc") not in (None, old["sign_in"].get("oidc")):
        note_wider_access(Of.PROVIDER, actor.principal, actor=actor)
    return changed

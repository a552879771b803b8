"""A tenant's time zone, ontology, model, allowed hosts, and how long it keeps its log."""

from typing import Any, Self

from django.conf import settings
from django.db import transaction
from pydantic import Field, model_validator

from audit.actions import record
from memgov.core.inputs import Input, Zone
from memgov.core.outbound import Host, Url
from memgov.store.models import Setup
from memgov.store.triples import Ontology
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor

_PLAIN = ("time_zone", "log_years", "outbound_hosts")


class ModelSpec(Input):
    name: str = Field(min_length=1, max_length=200)
    url: Url | None = None
    timeout: float = Field(120, gt=0, le=600, strict=True)

    @model_validator(mode="after")
    def _says_whom_to_ask(self) -> Self:
        if not (self.url or settings.MEMGOV_MODEL_URL):
            raise ValueError("A model needs a url, unless MEMGOV_MODEL_URL is set")
        return self


class SetupSpec(Input):
    time_zone: Zone | None = None
    ontology: Ontology = Ontology()
    model: ModelSpec | None = None
    outbound_hosts: list[Host] | None = Field(None, max_length=200)
    log_years: int = Field(5, ge=1, le=100, strict=True)


def ontology() -> Ontology:
    return Ontology.model_validate(Setup.objects.values_list("ontology", flat=True).first() or {})


def configured_model() -> ModelSpec | None:
    stored = Setup.objects.values_list("model", flat=True).first()
    return ModelSpec.model_construct(**stored) if stored else None


@transaction.atomic
def save_setup(spec: SetupSpec, *, actor: Actor) -> list[str]:
    """Returns the names of what changed. Facts that a new ontology does not allow stay as they are."""
    actor.require_admin()
    tenant, setup = lock_tenant(), Setup.objects.get_or_create()[0]

    def held() -> dict[str, Any]:
        return {"ontology": setup.ontology, "model": setup.model} | {name: getattr(tenant, name) for name in _PLAIN}

    old = held()
    tenant.time_zone, tenant.log_years = spec.time_zone or "", spec.log_years
    tenant.outbound_hosts = spec.outbound_hosts and sorted(set(spec.outbound_hosts))
    setup.ontology = spec.ontology.model_dump(exclude_defaults=True)
    setup.model = spec.model.model_dump(exclude_defaults=True) if spec.model else None
    new = held()
    changed = [name for name in new if new[name] != old[name]]
    if changed:
        tenant.save()
        setup.save()
        before, after = ({name: side[name] for name in changed if name in _PLAIN} for side in (old, new))
        record("tenant.changed", None, actor=actor, changed=changed, before=before, after=after)
    return changed

"""A tenant's time zone, ontology and model."""

from typing import Self

from django.conf import settings
from django.db import transaction
from pydantic import Field, model_validator

from audit.actions import record
from memgov.core.inputs import Input, Zone
from memgov.core.outbound import Url
from memgov.store.models import Setup
from memgov.store.triples import Ontology
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.actor import Actor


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
    old = {"time_zone": tenant.time_zone, "ontology": setup.ontology, "model": setup.model}
    tenant.time_zone = spec.time_zone or ""
    setup.ontology = spec.ontology.model_dump(exclude_defaults=True)
    setup.model = spec.model.model_dump(exclude_defaults=True) if spec.model else None
    new = {"time_zone": tenant.time_zone, "ontology": setup.ontology, "model": setup.model}
    changed = [name for name in new if new[name] != old[name]]
    if changed:
        tenant.save()
        setup.save()
        record("tenant.changed", None, actor=actor, changed=changed)
    return changed

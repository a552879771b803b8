"""The form for a scope's policy only gathers fields. `ScopeSpec` does the checking."""

from typing import Any

from django import forms

from memgov.console.forms.base import Form
from memgov.console.forms.memory import ReviewScheduleForm
from memgov.console.forms.people import HANDLE_HELP, Kind, checkbox_field, principal_choices
from memgov.store.models import Requirement
from memgov.tenancy.models import PUBLISHER, Contacts

RUNNERS = [
    ("retrieval", "Checks the entries that the agent would get"),
    ("http", "Asks my agent, over HTTP"),
    ("model", "Asks a chat model, given those entries"),
]


def _json_field(label: str, help_text: str) -> forms.JSONField:
    return forms.JSONField(label=label, help_text=help_text, required=False, widget=forms.Textarea({"rows": 2}))


class ScopeForm(Form):
    def __init__(self, data: Any, *, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        named = [initial.get("writer"), initial.get("rollback_owner"), *initial["approvers"], *initial["readers"]]
        people = principal_choices(Kind.PERSON, Kind.TEAM, keep=filter(None, named))
        self.fields = {
            "name": forms.CharField(max_length=64, help_text=HANDLE_HELP, disabled="name" in initial),
            "readers": checkbox_field(
                choices=principal_choices(Kind.PERSON, Kind.TEAM, Kind.AGENT, keep=initial["readers"]),
                help_text="Readers may also propose. The approvers, writer and rollback owner read it too.",
            ),
            "approvers": checkbox_field(choices=people, required=True),
            "quorum": forms.IntegerField(label="Approvals that each card needs (quorum)", min_value=1, max_value=100),
            "self_approval": forms.BooleanField(
                label="An approver's own card counts as approved (for a team of one)", required=False
            ),
            "require": checkbox_field(label="Each card needs", choices=Requirement.choices),
            "writer": forms.ChoiceField(
                label="Named writer",
                choices=[(PUBLISHER, "memgov itself, as soon as the replay passes"), *people],
                help_text="Who publishes a card once it is approved and its test questions pass.",
            ),
            "rollback_owner": forms.ChoiceField(
                label="Rollback owner, who undoes a bad change", choices=[("", "Choose a person or team"), *people]
            ),
            **ReviewScheduleForm().fields,
            "contacts": forms.ChoiceField(
                label="When text holds an email address or a phone number",
                choices=[("", "As set for the whole organisation (by default, refuse)"), *Contacts.choices],
                required=False,
            ),
            "runner": forms.ChoiceField(label="The final test of a card (its deciding replay)", choices=RUNNERS),
            "url": forms.CharField(label="Address of the agent or model", required=False),
            "model": forms.CharField(label="Name of the model", required=False),
            "timeout": forms.FloatField(label="Seconds to wait for an answer"),
            "concurrency": forms.IntegerField(label="Questions asked at once"),
            "repeats": forms.IntegerField(
                label="Times to ask each question", help_text="A case passes if most answers do."
            ),
            "schema": _json_field(
                "JSON Schema for data (optional)", "An entry's data must meet it when it is written."
            ),
            "restricted": _json_field(
                "Restricted fields of data (optional)",
                'Such as {"margin": ["finance"]}: only those readers see margin.',
            ),
            "main_only": forms.BooleanField(label="Hide it from scheduled and subagent tokens", required=False),
        }

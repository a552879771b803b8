"""The forms for people, teams and agents only gather fields. Their specs do the checking."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.core.validators import RegexValidator
from django.utils import timezone

from corrections.queries.leavers import Duty
from memgov.console.forms.base import Form
from memgov.console.forms.settings import SettingsForm
from memgov.tenancy.models import HANDLE_PATTERN, Principal, Role
from memgov.tenancy.specs import HANDLE_RULE

Kind = Principal.Kind
HANDLE_HELP = "A short, permanent name: lower-case letters, digits, hyphens, underscores and dots."
ROLES = [
    (Role.ADMIN, "Admin: manages people and scopes, and cannot read anyone's own memory"),
    (Role.COMPLIANCE, "Compliance: handles consent and erasure, and can read people's own memory, which is audited"),
    (Role.AUDITOR, "Auditor: reads the audit log and all receipts"),
]


def principal_choices(*kinds: str, keep: Iterable[str] = ()) -> list[tuple[str, str]]:
    """Deactivated principals are offered only if they are in `keep`, so that saving drops nobody unseen."""
    keep = set(keep)
    return [
        (each.handle, _label(each))
        for each in Principal.objects.filter(kind__in=kinds).order_by("-kind", "handle")
        if each.is_active or each.handle in keep
    ]


def _label(principal: Principal) -> str:
    notes = [principal.handle] if principal.name else []
    notes += [principal.kind] if principal.kind != Kind.PERSON else []
    notes += [] if principal.is_active else ["deactivated"]
    return f"{principal} ({', '.join(notes)})" if notes else str(principal)


def checkbox_field(**options: Any) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, **{"required": False, **options})


def handle_field(*, disabled: bool = False) -> forms.CharField:
    rule = RegexValidator(HANDLE_PATTERN, f"{HANDLE_RULE}.")
    return forms.CharField(max_length=64, help_text=HANDLE_HELP, validators=[rule], disabled=disabled)


class PrincipalForm(SettingsForm):
    name = forms.CharField(required=False, max_length=200)
    handle = handle_field()

    def __init__(self, data: Any, principal: Principal | None = None) -> None:
        super().__init__(data)
        if principal:
            self.initial = {name: getattr(principal, name) for name in ("name", "handle", "email", "roles")}
            self.fields["handle"].disabled = True


class PersonForm(PrincipalForm):
    email = forms.EmailField(label="Email (optional)", required=False)
    roles = checkbox_field(choices=ROLES, help_text="Approving needs no role: each scope names its approvers.")


class TeamForm(PrincipalForm):
    def __init__(self, data: Any, principal: Principal | None = None) -> None:
        super().__init__(data, principal)
        self.initial["members"] = list(principal.members.values_list("handle", flat=True)) if principal else []
        self.fields["members"] = checkbox_field(
            choices=principal_choices(Kind.PERSON, Kind.AGENT, keep=self.initial["members"])
        )


class AwayForm(SettingsForm):
    stand_in = forms.ChoiceField(label="Who stands in")
    until = forms.DateField(label="Back on", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))

    def __init__(self, data: Any, person: Principal) -> None:
        until = person.away_until and timezone.localdate(person.away_until)
        super().__init__(data, initial={"stand_in": person.stand_in and person.stand_in.handle, "until": until})
        others = [each for each in principal_choices(Kind.PERSON) if each[0] != person.handle]
        self.fields["stand_in"].choices = [("", "Choose a person"), *others]  # type: ignore[attr-defined]


class HandOnForm(Form):
    def __init__(self, data: Any, duties: Iterable[Duty]) -> None:
        super().__init__(data)
        people = [("", "Leave for now"), *principal_choices(Kind.PERSON)]
        for duty in (each for each in duties if not each.is_providers):
            self.fields[duty.name] = forms.ChoiceField(
                label=duty.name, help_text=duty.description, choices=people, required=False
            )


class AgentForm(PrincipalForm):
    def __init__(self, data: Any, principal: Principal | None = None) -> None:
        super().__init__(data, principal)
        self.fields["owner"] = forms.ChoiceField(
            choices=[("", "Choose a person"), *principal_choices(Kind.PERSON)],
            help_text="Reads the agent's own memory, and confirms its rules.",
        )

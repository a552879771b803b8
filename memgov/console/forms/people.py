"""Forms for people, teams, agents and scopes. They gather the fields of a spec, which does the checking."""

from collections.abc import Iterable
from typing import Any

from django import forms

from memgov.console.forms.base import Form
from memgov.store.models import Requirement
from memgov.tenancy.models import PUBLISHER, Contacts, Principal, Role

Kind = Principal.Kind
HANDLE_HELP = "Lower-case letters, digits, hyphens, underscores and dots. It cannot be changed later."
ROLES = [
    (Role.ADMIN, "Admin: manages people and scopes, and cannot read anyone's own memory"),
    (Role.COMPLIANCE, "Compliance: can read people's own memory, which is audited"),
    (Role.AUDITOR, "Auditor: reads the audit log and all receipts"),
]


RUNNERS = [
    ("retrieval", "Checks the entries that the agent would get"),
    ("http", "Asks my agent, over HTTP"),
    ("model", "Asks a chat model, given those entries"),
]


def choices(*kinds: str, keep: Iterable[str] = ()) -> list[tuple[str, str]]:
    """Active principals of these kinds, and the deactivated ones in `keep`, so that saving drops nobody unseen."""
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


def _boxes(**options: Any) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, **{"required": False, **options})


class PrincipalForm(Form):
    name = forms.CharField(required=False, max_length=200)
    handle = forms.CharField(max_length=64, help_text=HANDLE_HELP)

    def __init__(self, data: Any, principal: Principal | None = None) -> None:
        super().__init__(data)
        if principal:
            self.initial = {name: getattr(principal, name) for name in ("name", "handle", "email", "roles")}
            self.fields["handle"].disabled = True


class PersonForm(PrincipalForm):
    email = forms.EmailField(label="Email (optional)", required=False)
    roles = _boxes(choices=ROLES, help_text="Approving needs no role: each scope names its approvers.")


class TeamForm(PrincipalForm):
    def __init__(self, data: Any, principal: Principal | None = None) -> None:
        super().__init__(data, principal)
        self.initial["members"] = list(principal.members.values_list("handle", flat=True)) if principal else []
        self.fields["members"] = _boxes(choices=choices(Kind.PERSON, Kind.AGENT, keep=self.initial["members"]))


class AgentForm(PrincipalForm):
    def __init__(self, data: Any, principal: Principal | None = None) -> None:
        super().__init__(data, principal)
        self.fields["owner"] = forms.ChoiceField(
            choices=[("", "Choose a person"), *choices(Kind.PERSON)],
            help_text="Reads the agent's own memory, and confirms its rules.",
        )


class ScopeForm(Form):
    def __init__(self, data: Any, *, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        named = [initial.get("writer"), initial.get("rollback_owner"), *initial["approvers"], *initial["readers"]]
        people = choices(Kind.PERSON, Kind.TEAM, keep=filter(None, named))
        self.fields = {
            "name": forms.CharField(max_length=64, help_text=HANDLE_HELP, disabled="name" in initial),
            "readers": _boxes(
                choices=choices(Kind.PERSON, Kind.TEAM, Kind.AGENT, keep=initial["readers"]),
                help_text="Readers may also propose. The approvers, writer and rollback owner read it too.",
            ),
            "approvers": _boxes(choices=people, required=True),
            "quorum": forms.IntegerField(min_value=1, max_value=100, help_text="How many people approve each card."),
            "self_approval": forms.BooleanField(
                label="An approver's own card counts as approved (for a team of one)", required=False
            ),
            "require": _boxes(label="Each card needs", choices=Requirement.choices),
            "writer": forms.ChoiceField(
                label="Named writer",
                choices=[(PUBLISHER, "memgov itself, as soon as the replay passes"), *people],
                help_text="Publishes a card that has passed.",
            ),
            "rollback_owner": forms.ChoiceField(choices=[("", "Choose a person or team"), *people]),
            "review_days": forms.IntegerField(label="Days until an entry's review", min_value=1, max_value=3650),
            "contacts": forms.ChoiceField(
                label="Emails and phone numbers",
                choices=[("", "As the tenant's fleet file says (by default, refuse)"), *Contacts.choices],
                required=False,
            ),
            "runner": forms.ChoiceField(label="The deciding replay", choices=RUNNERS),
            "url": forms.CharField(label="Address of the agent or model", required=False),
            "model": forms.CharField(label="Name of the model", required=False),
            "timeout": forms.FloatField(label="Seconds to wait for an answer"),
            "concurrency": forms.IntegerField(label="Questions asked at once"),
            "repeats": forms.IntegerField(
                label="Times to ask each question", help_text="A case passes if most answers do."
            ),
            "main_only": forms.BooleanField(label="Hide it from scheduled and subagent tokens", required=False),
        }

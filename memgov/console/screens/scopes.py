from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse

from corrections.actions.scopes import save_scope
from memgov.console.forms.memory import ReviewScheduleForm
from memgov.console.forms.people import Kind, checkbox_field, handle_field, principal_choices
from memgov.console.forms.settings import SettingsForm
from memgov.console.forms.tiers import CommaSeparatedField
from memgov.console.links import go
from memgov.console.pages import Request, attempt, first_or_not_found, page
from memgov.console.screens import boards
from memgov.console.wording import WAITS_FOR_SECOND
from memgov.core.errors import Invalid, NotFound
from memgov.core.inputs import parse, path, unstorable
from memgov.core.outbound import signing_secret
from memgov.store.models import Level, Requirement, Scope
from memgov.store.models.scope import GOVERNED
from memgov.store.policy import RunnerSpec, ScopeSpec, policy_of, runner_of
from memgov.store.queries import quorum_warning
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.models import PUBLISHER, Contacts

RUNNERS = [
    ("retrieval", "Checks the entries that the agent would get"),
    ("http", "Asks my agent, over HTTP"),
    ("model", "Asks a chat model, given those entries"),
]


def _json_field(label: str, help_text: str) -> forms.JSONField:
    return forms.JSONField(label=label, help_text=help_text, required=False, widget=forms.Textarea({"rows": 2}))


class ScopeForm(SettingsForm):
    def __init__(self, data: Any, *, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        named = [initial.get("writer"), initial.get("rollback_owner"), *initial["approvers"], *initial["readers"]]
        named += initial["on_call"]
        people = principal_choices(Kind.PERSON, Kind.TEAM, keep=filter(None, named))
        self.fields = {
            "name": handle_field(disabled="name" in initial),
            "readers": checkbox_field(
                choices=principal_choices(Kind.PERSON, Kind.TEAM, Kind.AGENT, keep=initial["readers"]),
                help_text="Readers may also propose. The approvers, writer and rollback owner read it too.",
            ),
            "approvers": checkbox_field(choices=people, required=True),
            "quorum": forms.IntegerField(label="Approvals that each card needs (quorum)", min_value=1, max_value=100),
            "each_team": forms.BooleanField(
                label="One approval must come from each of those ticked above", required=False
            ),
            "on_call": checkbox_field(
                label="On call", choices=people, help_text="They may publish an urgent card alone."
            ),
            "confirm_hours": forms.IntegerField(label="Hours in which the approvers must confirm an urgent card"),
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
            "keep_questions_days": forms.IntegerField(
                label="Days to keep the questions that agents ask of it",
                help_text="Approvers then see which real questions a card would change. 0 keeps none.",
                min_value=0,
                max_value=3650,
            ),
            "contacts": forms.ChoiceField(
                label="When text holds an email address or a phone number",
                choices=[("", "As set for the whole organisation (by default, refuse)"), *Contacts.choices],
                required=False,
            ),
            "allowed_contacts": CommaSeparatedField(
                label="Addresses and numbers that are let in anyway",
                required=False,
                help_text="Such as your own hotline. Put commas between them.",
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


def add(request: Request, level: str) -> HttpResponse:
    request.actor.require_admin()
    if level == Level.BOARD:
        return boards.edit_settings(request, None)
    if level not in GOVERNED:
        raise NotFound("page")
    blank = ScopeSpec.model_construct(address=f"{level}/", writer=PUBLISHER, approvers=[], rollback_owner="")
    return _edit(request, level, blank.policy(), f"Add a {level} scope")


def edit(request: Request, id: UUID) -> HttpResponse:
    request.actor.require_admin()
    if request.POST:
        lock_tenant()  # so that nothing changes between the form's comparison and the save
    scope = first_or_not_found(Scope.objects.filter(id=id, holder=None), "scope")
    if scope.level == Level.BOARD:
        return boards.edit_settings(request, scope)
    secret = signing_secret(scope.id) if runner_of(scope).runner == "http" else None
    return _edit(request, scope.level, {**policy_of(scope), "name": scope.name}, scope.address, secret)


def _edit(request: Request, level: str, initial: dict[str, Any], title: str, secret: str | None = None) -> HttpResponse:
    initial |= RunnerSpec.model_construct(**initial["replay"]).model_dump()
    initial["allowed_contacts"] = ", ".join(initial["allowed_contacts"])
    form, is_new = ScopeForm(request.POST or None, initial=initial), "name" not in initial
    if form.is_valid():
        fields = {**form.cleaned_data, "contacts": form.cleaned_data["contacts"] or None}
        fields["restricted"] = fields["restricted"] or {}
        for at, message in unstorable(fields):
            raise Invalid.field(path(at), message)
        fields["replay"] = {name: value for name in RunnerSpec.model_fields if (value := fields.pop(name)) != ""}
        with attempt(request, form):
            spec = parse(ScopeSpec, {"address": f"{level}/{fields.pop('name')}", **fields})
            saved = save_scope(spec, actor=request.actor, must_be_new=is_new)
            told = " This weakens its policy, so its approvers have been told." if saved.weakened else ""
            messages.success(request, f"{saved.scope} is saved.{told}")
            if saved.is_waiting:
                messages.warning(request, f"The new list of approvers includes you, so it {WAITS_FOR_SECOND}")
            if warning := quorum_warning(saved.scope):
                messages.warning(request, warning)
            return go("store_scope_changelist")
    lead = (
        "" if is_new else "If a fleet file lists this scope, change it there too: applying the file undoes edits here."
    )
    return page(request, "form", title, form=form, lead=lead, secret=secret, submit="Save")

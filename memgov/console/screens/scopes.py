from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse

from corrections.actions.scopes import save_scope
from memgov.console.forms.scopes import ScopeForm
from memgov.console.links import go
from memgov.console.pages import Request, attempt, first_or_not_found, page
from memgov.console.screens import boards
from memgov.core.errors import Invalid, NotFound
from memgov.core.inputs import parse, path, unstorable
from memgov.core.outbound import signing_secret
from memgov.store.models import Level, Scope
from memgov.store.models.scope import GOVERNED
from memgov.store.policy import RunnerSpec, ScopeSpec, policy_of, runner_of
from memgov.store.queries import quorum_warning
from memgov.tenancy.models import PUBLISHER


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
    scope = first_or_not_found(Scope.objects.filter(id=id, holder=None), "scope")
    if scope.level == Level.BOARD:
        return boards.edit_settings(request, scope)
    secret = signing_secret(scope.id) if runner_of(scope).runner == "http" else None
    return _edit(request, scope.level, {**policy_of(scope), "name": scope.name}, scope.address, secret)


def _edit(request: Request, level: str, initial: dict[str, Any], title: str, secret: str | None = None) -> HttpResponse:
    initial |= RunnerSpec.model_construct(**initial["replay"]).model_dump()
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
            if warning := quorum_warning(saved.scope):
                messages.warning(request, warning)
            return go("store_scope_changelist")
    lead = (
        "" if is_new else "If a fleet file lists this scope, change it there too: applying the file undoes edits here."
    )
    return page(request, "form", title, form=form, lead=lead, secret=secret, submit="Save")

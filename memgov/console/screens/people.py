"""These screens manage people, teams and agents, with their invitation links and tokens."""

from collections.abc import Callable
from datetime import datetime, time
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.utils import timezone
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from corrections.actions import leavers
from corrections.actions.access import answer_request
from corrections.actions.away import Away, come_back, go_away
from corrections.queries.leavers import cards_by_scope, duties_of
from memgov.console.forms.people import AgentForm, AwayForm, HandOnForm, PersonForm, PrincipalForm, TeamForm
from memgov.console.links import go, link_url, url
from memgov.console.pages import Request, attempt, first_or_not_found, page, posted_fields
from memgov.console.screens.agents import agent_page
from memgov.console.tokens import token_context
from memgov.console.wording import WAITS_FOR_SECOND
from memgov.core.errors import NotFound
from memgov.core.inputs import Input, parse
from memgov.tenancy.actions import principals, sign_in, tokens
from memgov.tenancy.actions.tenants import lock_tenant
from memgov.tenancy.models import Mode, Principal
from memgov.tenancy.queries import access_principal, current_tenant
from memgov.tenancy.sign_in_policy import sign_in_of
from memgov.tenancy.specs import AgentSpec, PersonSpec, TeamSpec

Kind = Principal.Kind
_KINDS: dict[str, tuple[str, type[PrincipalForm], type[Input], Callable[..., principals.Saved]]] = {
    Kind.PERSON: ("Invite a person", PersonForm, PersonSpec, principals.save_person),
    Kind.TEAM: ("Add a team", TeamForm, TeamSpec, principals.save_team),
    Kind.AGENT: ("Add an agent", AgentForm, AgentSpec, principals.save_agent),
}


def _edit_form(request: Request, principal: Principal, data: Any = None) -> PrincipalForm | None:
    editable = request.actor.is_admin and principal.kind in (Kind.PERSON, Kind.TEAM)
    return _KINDS[principal.kind][1](data, principal) if editable else None


def _principal_page(request: Request, principal: Principal, **extra: Any) -> HttpResponse:
    if principal.kind == Kind.AGENT:
        return agent_page(request, principal, **extra)
    context = {"form": _edit_form(request, principal), **token_context(principal, request.actor)}
    context["away_form"] = AwayForm(None, principal) if principal.id == request.actor.id else None
    context["is_from_provider"] = sign_in_of(current_tenant()).manages(principal)
    if request.actor.is_admin and principal.last_login:
        context["may_ask_again"] = sign_in.may_ask_to_invite_again(principal, actor=request.actor)
        context["may_invite_again"] = (
            context["may_ask_again"] and sign_in.agreed_invitations(principal, request.actor).exists()
        )
    if request.actor.is_admin and principal.kind == Kind.PERSON and not principal.is_active:
        duties = duties_of(principal)
        context |= {"duties": duties, "hand_on_form": HandOnForm(None, duties), "cards": cards_by_scope(principal)}
    return page(request, "principal", str(principal), **(context | extra))


def _invite(request: Request, person: Principal) -> HttpResponse:
    if "oidc" in sign_in_of(current_tenant()).require:
        messages.success(request, f"{person} signs in by single sign-on, which finds them by their email.")
        return go("principal", person.id)
    link = link_url(sign_in.make_link(person, actor=request.actor), request.build_absolute_uri("/"))
    return _principal_page(request, person, new_link=link)


def add(request: Request, kind: str) -> HttpResponse:
    request.actor.require_admin()
    if kind not in _KINDS:
        raise NotFound("page")
    title, form_class, spec, save = _KINDS[kind]
    form = form_class(request.POST or None)
    if form.is_valid():
        with attempt(request, form):
            principal = save(parse(spec, form.cleaned_data), actor=request.actor, must_be_new=True).principal
            return _invite(request, principal) if kind == Kind.PERSON else go("principal", principal.id)
    handle = form.cleaned_data.get("handle") if form.is_bound else None
    if kind == Kind.PERSON and (known := Principal.objects.filter(kind=kind, handle=handle).first()):
        again = 'To invite {} again, open <a class="mg-link" href="{}">their page</a>.'
        form.add_error("handle", format_html(again, known, url("principal", known.id)))
    lead = "You will get a link to copy and send to them." if kind == Kind.PERSON else ""
    return page(request, "form", title, form=form, lead=lead, submit="Invite" if kind == Kind.PERSON else "Add")


def show(request: Request, id: UUID) -> HttpResponse:
    if request.POST and request.actor.is_admin:
        lock_tenant()  # so that nothing changes between the form's comparison and the save
    principal = access_principal(id, actor=request.actor)
    form = _edit_form(request, principal, request.POST or None)
    if form and form.is_valid():
        _, _, spec, save = _KINDS[principal.kind]
        with attempt(request, form):
            if save(parse(spec, form.cleaned_data), actor=request.actor).is_waiting:
                messages.warning(request, f"The rest is saved. What you gave yourself {WAITS_FOR_SECOND}")
            else:
                messages.success(request, "Saved.")
            return go("principal", id)
    return _principal_page(request, principal, form=form)


@require_POST
def set_away(request: Request) -> HttpResponse:
    person, form = request.actor.principal, AwayForm(request.POST, request.actor.principal)
    if "back" in request.POST:
        come_back(actor=request.actor)
        return go("principal", person.id)
    if form.is_valid():
        with attempt(request, form):
            until = timezone.make_aware(datetime.combine(form.cleaned_data["until"], time()))
            go_away(parse(Away, form.cleaned_data | {"until": until}), actor=request.actor)
            return go("principal", person.id)
    return _principal_page(request, person, away_form=form)


@require_POST
def make_invitation(request: Request, id: UUID) -> HttpResponse:
    person = access_principal(id, actor=request.actor)
    if "ask" not in request.POST:
        return _invite(request, person)
    sign_in.ask_to_invite_again(person, actor=request.actor)
    messages.warning(request, f"Another invitation {WAITS_FOR_SECOND}")
    return go("principal", id)


@require_POST
def set_active(request: Request, id: UUID) -> HttpResponse:
    principals.set_active(access_principal(id, actor=request.actor), "active" in request.POST, actor=request.actor)
    return go("principal", id)


@require_POST
def hand_on(request: Request, id: UUID) -> HttpResponse:
    request.actor.require_admin()
    leaver = access_principal(id, actor=request.actor)
    form = HandOnForm(request.POST, duties_of(leaver))
    if form.is_valid():
        with attempt(request, form):
            # From the post, since the form has no field for a duty that somebody has handed on meanwhile.
            posted = posted_fields(request, *(name for name in request.POST if "/" in name))
            chosen = {duty: handle for duty, handle in posted.items() if handle}
            if waiting := leavers.hand_on(leaver, chosen, actor=request.actor):
                messages.warning(request, f"Any others are handed on, but {', '.join(waiting)} {WAITS_FOR_SECOND}")
            else:
                messages.success(request, "What you chose is handed on." if chosen else "No card is held by them now.")
            return go("principal", id)
    return _principal_page(request, leaver, hand_on_form=form)


@require_POST
def make_token(request: Request, id: UUID) -> HttpResponse:
    principal = access_principal(id, actor=request.actor)
    if request.actor.is_admin and tokens.awaits_second_person(principal, actor=request.actor):
        tokens.ask_for_token(principal, actor=request.actor)
        messages.warning(request, f"This token would read other people's memory, so it {WAITS_FOR_SECOND}")
        return go("agent", id)
    secret = tokens.make_token(principal, request.POST.get("mode", Mode.MAIN), actor=request.actor)
    return _principal_page(request, principal, new_token=secret)


@require_POST
def revoke(request: Request, id: UUID, token_id: UUID) -> HttpResponse:
    token = first_or_not_found(access_principal(id, actor=request.actor).tokens.filter(id=token_id), "token")
    tokens.revoke_token(token, actor=request.actor)
    messages.success(request, f"The token that ends in {token.last_four} is revoked.")
    return go("principal", id)


@require_POST
def answer(request: Request, id: UUID) -> HttpResponse:
    with attempt(request):
        answer_request(id, agrees="agree" in request.POST, actor=request.actor)
        messages.success(request, "You agreed." if "agree" in request.POST else "You refused.")
    return go("index")

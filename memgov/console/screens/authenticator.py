"""These screens set up an authenticator app and ask for its code."""

from collections.abc import Callable
from typing import Any

from allauth.mfa.totp.internal.auth import clear_totp_secret, get_totp_secret
from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.utils.safestring import mark_safe

from memgov.console.access import CODE_GIVEN, continue_after_sign_in
from memgov.console.forms.base import Form
from memgov.console.links import go
from memgov.console.pages import Request, attempt, audit_refusal, page
from memgov.core.errors import Refusal
from memgov.tenancy.actions import totp
from memgov.tenancy.queries import current_tenant
from memgov.tenancy.sign_in_policy import sign_in_of


class CodeForm(Form):
    code = forms.CharField(
        max_length=20,
        widget=forms.TextInput({"autofocus": True, "autocomplete": "one-time-code", "inputmode": "numeric"}),
    )


def _code_is_accepted(request: Request, form: CodeForm, action: Callable[..., None]) -> bool:
    """This check does not use `attempt`, whose rollback would forget a wrong try."""
    if not form.is_valid():
        return False
    try:
        action(form.cleaned_data["code"], actor=request.actor)
    except Refusal as refusal:
        audit_refusal(request, refusal)
        form.add_error("code", refusal.detail)
    return not form.errors


def _record_code_given(request: Request) -> None:
    request.session.cycle_key()
    request.session[CODE_GIVEN] = True


def give_code(request: Request) -> HttpResponse:
    form = CodeForm(request.POST or None)
    if not totp.has_totp(request.actor.principal):
        return go("index")
    if _code_is_accepted(request, form, totp.check_code):
        _record_code_given(request)
        return continue_after_sign_in(request.GET.get("next"))
    return page(request, "code", "Give your code", form=form, is_fragment=True)


def manage(request: Request) -> HttpResponse:
    form, person = CodeForm(request.POST or None), request.actor.principal
    if totp.has_totp(person):
        if "remove" in request.POST and _code_is_accepted(request, form, totp.remove_totp):
            messages.success(request, "Your authenticator is removed.")
            return go("authenticator")
        lead = (
            "You are asked for its code each time you sign in. To move to another device, remove it and add it again."
        )
        return page(request, "authenticator", "Your authenticator", form=form, lead=lead)
    secret = get_totp_secret()
    if form.is_valid():
        with attempt(request, form):
            codes = totp.add_totp(secret, form.cleaned_data["code"], actor=request.actor)
            clear_totp_secret(request)
            _record_code_given(request)
            return page(request, "authenticator", "Your recovery codes", codes=codes)
    adapter = totp.Adapter()
    picture = mark_safe(adapter.build_totp_svg(adapter.build_totp_url(person, secret)))
    context: dict[str, Any] = {"picture": picture, "is_required": "totp" in sign_in_of(current_tenant()).require}
    return page(request, "authenticator", "Add an authenticator", form=form, secret=secret, **context)

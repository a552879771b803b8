"""These screens sign a person in and out, and set their password."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from audit.actions import record
from memgov.console.access import client_address, continue_after_sign_in, start_browser_session
from memgov.console.forms.base import Form
from memgov.console.links import go
from memgov.console.pages import Request, audit_refusal, page
from memgov.core.errors import Refusal
from memgov.tenancy.actions import sign_in
from memgov.tenancy.models import Tenant

_LINK_USED_AT = "link_used_at"
RESET_WINDOW = timedelta(minutes=30)  # after signing in by link, the old password is not asked for


def _password_field(label: str, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, max_length=500, widget=widget, help_text=help_text)


class SignInForm(Form):
    username = forms.CharField(
        label="Organisation and handle",
        max_length=140,
        help_text="Such as acme/asha",
        widget=forms.TextInput({"autofocus": True, "autocapitalize": "none", "autocomplete": "username"}),
    )
    password = _password_field("Password", "current-password")


class PasswordForm(Form):
    current = _password_field("Current password", "current-password")
    password = _password_field("New password", "new-password", "At least 10 characters, and not a common one.")
    again = _password_field("New password, again", "new-password")

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        validate_password(password)
        return password

    def clean(self) -> None:
        data = self.cleaned_data
        if "password" in data and "again" in data and data["password"] != data["again"]:
            self.add_error("again", "The two passwords differ.")


def sign_in_page(
    request: HttpRequest, *, form: Form | None = None, status: int = 200, **context: Any
) -> TemplateResponse:
    context |= {"has_providers": Tenant.objects.filter(sign_in__has_key="oidc").exists(), "form": form or SignInForm()}
    response = page(request, "sign_in", "Sign in", status=status, is_shared=Tenant.objects.count() > 1, **context)
    # Browsers apply form-action to the redirect that follows a form, and this page's leads to the provider.
    response._csp_replace = {"form-action": None}  # type: ignore[attr-defined]
    return response


def by_password(request: HttpRequest) -> HttpResponse:
    form, status = SignInForm(request.POST or None), 200
    if form.is_valid():
        name, password = form.cleaned_data["username"], form.cleaned_data["password"]
        try:
            start_browser_session(
                request, sign_in.sign_in_by_password(name, password, address=client_address(request)), "password"
            )
        except Refusal as refusal:
            form.add_error(None, refusal.detail)
            status = 429 if refusal.status == 429 else 200
        else:
            return continue_after_sign_in(request.GET.get("next"))
    return sign_in_page(request, form=form, status=status)


@require_GET
def by_link(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        person, is_invitation = sign_in.sign_in_by_link(secret, address=client_address(request))
    except Refusal as refusal:
        status = 429 if refusal.status == 429 else 403
        return sign_in_page(request, refusal=refusal, status=status)
    start_browser_session(request, person, "invitation" if is_invitation else "link")
    request.session[_LINK_USED_AT] = timezone.now().timestamp()
    return go("index")


@require_POST
def sign_out(request: Request) -> HttpResponse:
    record("person.signed_out", request.actor.principal, actor=request.actor)
    auth.logout(request)
    return go("login")


def change_password(request: Request) -> HttpResponse:
    person = request.actor.principal
    name = f"{Tenant.objects.get(id=person.tenant_id)}/{person.handle}"
    form = PasswordForm(request.POST or None)
    since_link = timezone.now().timestamp() - request.session.get(_LINK_USED_AT, 0)
    if since_link < RESET_WINDOW.total_seconds() or not person.has_usable_password():
        del form.fields["current"]
    if form.is_valid():
        try:
            if "current" in form.fields:
                sign_in.confirm_password(form.cleaned_data["current"], actor=request.actor)
        except Refusal as refusal:  # not in `attempt`, whose rollback would forget the try
            audit_refusal(request, refusal)
            form.add_error("current", refusal.detail)
        else:
            sign_in.set_password(form.cleaned_data["password"], actor=request.actor)
            auth.update_session_auth_hash(request, person)
            request.session.pop(_LINK_USED_AT, None)
            messages.success(request, f"Your password is set. From now on, sign in as {name}.")
            return go("index")
    return page(request, "form", "Set a password", form=form, lead=f"You sign in as {name}.", submit="Set password")

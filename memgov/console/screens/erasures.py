"""These screens take an erasure from its request to its certificate, and manage legal holds."""

import json
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, HttpResponseRedirect
from django.utils.crypto import salted_hmac
from django.views.decorators.http import require_GET, require_POST

from memgov.console.forms.privacy import ErasureForm, HoldForm
from memgov.console.links import go, memory_url
from memgov.console.pages import Request, attempt, page
from memgov.core.errors import NotFound
from memgov.core.inputs import parse
from memgov.gateway.visibility import access_entry
from memgov.privacy.actions.erase import ErasureRequest, erase, why_held
from memgov.privacy.actions.holds import NewHold, lift_hold, place_hold
from memgov.privacy.certificates import certificate_of, sign_certificate
from memgov.privacy.held import standing_holds
from memgov.privacy.mentions import Mention, Terms, covered_by, search_mentions, search_reference, written_beside
from memgov.privacy.models import Erasure
from memgov.privacy.queries import access_erasure, erasures_seen_by
from memgov.store.subjects import subjects_called
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Role

PAGE = 50


def show_list(request: Request) -> HttpResponse:
    actor = request.actor
    if request.POST or not actor.has_role(Role.AUDITOR):
        actor.require_compliance()
    form = HoldForm(request.POST or None, initial={"name": request.GET.get("hold")})
    if form.is_valid():
        with attempt(request, form):
            typed = form.cleaned_data
            place_hold(parse(NewHold, {typed["on"]: typed["name"], "reason": typed["reason"]}), actor=actor)
            messages.success(request, "The hold is in place.")
            return go("erasures")
    made = erasures_seen_by(actor).exclude(state=Erasure.State.DRY_RUN).order_by("-created_at")
    shown = Paginator(made, PAGE).get_page(request.GET.get("page"))
    return page(
        request, "erasures", "Erasures", page=shown, holds=standing_holds(), form=form, acts=actor.is_compliance
    )


@require_POST
def lift(request: Request, id: UUID) -> HttpResponse:
    lift_hold(id, actor=request.actor)
    messages.success(request, "The hold is lifted.")
    return go("erasures")


def count_or_erase(request: Request) -> HttpResponse:
    """Every step is a POST, so that the terms are in no address, history or session."""
    actor, context = request.actor, dict[str, Any]()
    actor.require_compliance()
    form = ErasureForm(request.POST or None, initial={"name": request.GET.get("subject")})
    if form.is_valid():
        with attempt(request, form):
            of, name = form.cleaned_data["of"], form.cleaned_data["name"]
            terms = [each for each in form.cleaned_data["terms"].split("\n") if each.strip()]
            mentions, more = search_mentions(parse(Terms, {"terms": terms}), actor=actor) if terms else ([], False)
            subject = subjects_called(name).last() if of == "subject" else None
            by_reference, has_more = search_reference(subject, actor=actor)
            mentions = list({each.id: each for each in (*written_beside(subject), *by_reference, *mentions)}.values())
            ticked = {*request.POST.getlist("include")}
            include = [each.id for each in mentions if each.id in ticked or ("all" in request.POST and not each.hold)]
            asked = {"include": include} | ({} if of == "mentions" else {of: name})
            context = {"terms": terms, "mentions": mentions, "more": more or has_more, "include": include}
            if of != "mentions" or include:
                # Erasing needs a count of this very request, which showed each mention that will stay.
                shown = [asked, terms, sorted(each.id for each in mentions)]
                counted = salted_hmac("erasure", json.dumps(shown)).hexdigest()
                if request.POST.get("erase") == counted:
                    return go_to_certificate(
                        erase(parse(ErasureRequest, asked), actor=actor).erasure, asked.get("subject")
                    )
                context |= _dry_run(asked, mentions, actor) | {"counted": counted, "recounted": "erase" in request.POST}
    return page(request, "erase", "Erase", form=form, **context)


def go_to_certificate(erasure: Erasure, ref: Any) -> HttpResponse:
    """The reference is not kept, so the certificate shows it only when it is given one that matches."""
    return HttpResponseRedirect(erasure.path + (f"?{urlencode({'ref': ref})}" if ref else ""))


def _dry_run(asked: dict[str, Any], mentions: list[Mention], actor: Actor) -> dict[str, Any]:
    done = erase(parse(ErasureRequest, asked | {"dry_run": True}), actor=actor)
    taken = covered_by(done.found) - set(asked["include"])
    return {
        "erasure": done.erasure,
        "blocked_by": done.hold and why_held(done.hold, actor),
        "mentions": [each for each in mentions if each.id not in taken],
        "left": sum(each.id not in taken and each.id not in asked["include"] for each in mentions),
    }


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    erasure = access_erasure(id, actor=request.actor)
    if erasure.state == Erasure.State.DRY_RUN:
        raise NotFound("erasure")
    if "poll" in request.GET:
        return HttpResponse(status=204, headers={"HX-Refresh": "true"} if erasure.destroyed_at else {})
    title = "Certificate of erasure" if erasure.destroyed_at else "Erasure"
    stated = certificate_of(erasure, request.GET.get("ref", ""), actor=request.actor)
    return page(request, "erasure", title, **vars(stated))


@require_POST
def download(request: Request, id: UUID) -> HttpResponse:
    erasure, ref = access_erasure(id, actor=request.actor), request.POST.get("ref", "")
    with attempt(request):
        signed = sign_certificate(erasure, ref, actor=request.actor)
        headers = {"Content-Disposition": f'attachment; filename="erasure-{erasure.id}.json"'}
        return HttpResponse(signed.as_file(), "application/json", headers=headers)
    return go_to_certificate(erasure, ref)


@require_POST
def forget(request: Request, id: UUID) -> HttpResponse:
    scope = access_entry(id, actor=request.actor).scope
    with attempt(request):
        erase(ErasureRequest(entry=str(id)), actor=request.actor)
        messages.success(request, "Forgotten, with its history.")
    return HttpResponseRedirect(memory_url(scope))

"""These screens show a subject's consents, what is held about them, and who read it."""

import io
import json
import zipfile
from itertools import groupby
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Prefetch
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET, require_POST

from corrections.actions.consent import NewConsent, record_consent, withdraw_consent
from memgov.console.forms.privacy import BasisForm
from memgov.console.links import go
from memgov.console.pages import Request, attempt, first_or_not_found, page, posted_fields
from memgov.console.screens.erasures import go_to_certificate
from memgov.core.inputs import parse
from memgov.privacy.held import standing_holds
from memgov.privacy.models import Erasure
from memgov.privacy.subject_records import export_subject, open_subject_records
from memgov.store.models import Subject
from memgov.store.setup import purposes
from memgov.store.subjects import in_force, subjects_called

PAGE = 100


def _access_subject(request: Request, subject_id: UUID) -> Subject:
    request.actor.require_compliance()
    return first_or_not_found(Subject.objects.filter(id=subject_id), "subject")


def _record_basis(request: Request, form: BasisForm) -> HttpResponse | None:
    if form.is_valid():
        with attempt(request, form):
            ref = form.cleaned_data.pop("subject")
            consent = record_consent(ref, parse(NewConsent, form.cleaned_data), actor=request.actor)
            messages.success(request, "The legal basis is recorded.")
            return go("subject", consent.subject_id)
    return None


def show_list(request: Request) -> HttpResponse:
    request.actor.require_compliance()
    form, ref = BasisForm(request.POST or None), request.GET.get("ref", "").strip()
    if done := _record_basis(request, form):
        return done
    subjects = Subject.objects.filter(erased_at=None, ref__icontains=ref)
    subjects = (subjects | subjects_called(ref) if ref else subjects).order_by("ref")
    shown = Paginator(subjects.prefetch_related(Prefetch("consents", in_force(), "in_force")), PAGE)
    current = shown.get_page(request.GET.get("page"))
    return page(request, "subjects", "Subjects", page=current, ref=ref, form=form, purposes=purposes())


def show(request: Request, id: UUID) -> HttpResponse:
    subject = _access_subject(request, id)
    if subject.erased_at:
        first = subject.erasures.exclude(state=Erasure.State.DRY_RUN).earliest("created_at")
        return go_to_certificate(first, request.GET.get("ref"))
    form = BasisForm(request.POST or None, subject=subject.ref)
    if done := _record_basis(request, form):
        return done
    records, declared = open_subject_records(subject, actor=request.actor), purposes()
    shown = Paginator(records.entries, PAGE).get_page(request.GET.get("page"))
    based = {each.purpose for each in records.consents if not each.end}
    held = [
        {
            "name": name,
            "entries": list(entries),
            "is_served": name in based and name in declared,
            "spec": declared.get(name),
        }
        for name, entries in groupby(shown, lambda entry: entry.purpose)
    ]
    holds = standing_holds().filter(subject=subject)
    context: dict[str, Any] = {"records": records, "held": held, "page": shown, "holds": holds, "purposes": declared}
    return page(request, "subject", f"Subject {subject.ref}", subject=subject, form=form, **context)


@require_POST
def withdraw(request: Request, id: UUID) -> HttpResponse:
    subject = _access_subject(request, id)
    with attempt(request):
        withdraw_consent(subject.ref, posted_fields(request, "purpose")["purpose"], actor=request.actor)
        messages.success(request, "Withdrawn. Nothing is served for that purpose from now on, and nothing is erased.")
    return go("subject", id)


@require_GET
def download(request: Request, id: UUID) -> HttpResponse:
    """The archive holds a page that the subject can read, and the same content as JSON."""
    document, archive = export_subject(_access_subject(request, id), actor=request.actor), io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("subject.html", render_to_string("console/report/subject.html", document))
        zipped.writestr("subject.json", json.dumps(document, cls=DjangoJSONEncoder, ensure_ascii=False, indent=1))
    headers = {"Content-Disposition": f'attachment; filename="subject-{id}.zip"'}
    return HttpResponse(archive.getvalue(), content_type="application/zip", headers=headers)

"""This screen shows auditors the state of the log, and builds the inspection pack."""

import tempfile
from datetime import date, timedelta
from typing import Any

from django import forms
from django.conf import settings
from django.http import FileResponse, HttpResponseBase

from audit.models import Checkpoint, Event
from audit.sealing import latest
from memgov.console.forms.base import Form
from memgov.console.inspection import write_pack
from memgov.console.pages import Request, attempt, page
from memgov.core.errors import Conflict
from memgov.store.models import Scope
from memgov.tenancy.queries import current_tenant, tenant_today


class PackForm(Form):
    since = forms.DateField(label="From", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    until = forms.DateField(label="To, inclusive", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    scope = forms.ModelChoiceField(Scope.objects.order_by("level", "name"), required=False, empty_label="All scopes")

    def clean(self) -> None:
        since, until = (self.cleaned_data.get(name) for name in ("since", "until"))
        if since and until and not date(2000, 1, 1) <= since <= until < date(3000, 1, 1):
            self.add_error("until", "The dates must be in order, and in this millennium.")


def _log_status() -> dict[str, Any]:
    tenant = current_tenant()
    try:
        state: dict[str, Any] = {"head": latest(tenant.name)}
    except Conflict as fault:
        state = {"fault": fault.detail}
    return state | {
        "years": tenant.log_years,
        "sealed_at": Checkpoint.objects.order_by("seq").values_list("created_at", flat=True).last(),
        "pending": Event.objects.filter(seq=None).count(),
        "is_copied": "log" in settings.STORAGES,
        "uncopied": Checkpoint.objects.filter(copied=False).count(),
    }


def show(request: Request) -> HttpResponseBase:
    request.actor.require_auditor()
    today = tenant_today()
    form = PackForm(request.POST or None, initial={"since": today - timedelta(days=90), "until": today})
    if form.is_valid():
        with attempt(request, form):
            archive = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
            write_pack(archive, **form.cleaned_data, actor=request.actor)
            archive.seek(0)
            name = "inspection-{since}-to-{until}.zip".format(**form.cleaned_data)
            return FileResponse(archive, as_attachment=True, filename=name)
    return page(request, "inspection", "Inspection", form=form, **_log_status())

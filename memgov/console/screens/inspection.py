"""This screen shows auditors the state of the log, and builds the inspection pack."""

import hashlib
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import IO, Any

from django import forms
from django.conf import settings
from django.db.models import Q
from django.http import FileResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils import timezone

from audit.actions import record
from audit.bundles import export_log
from audit.chain import Statement
from audit.documents import INSPECTION, LOG, REPORT, SIGNATURE, Document
from audit.models import Checkpoint, Event
from audit.sealing import latest, signing_key
from corrections.models import Receipt
from corrections.queries import override_of, shows_text, visible_receipts
from memgov.console import events
from memgov.console.forms.base import Form
from memgov.console.pages import Request, attempt, page
from memgov.console.receipt_diffs import editions_named_by, receipt_diffs
from memgov.console.replay_table import replay_table
from memgov.core.errors import Conflict
from memgov.store.models import GOVERNED, Scope
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import current_tenant, tenant_today, tenant_zone

_WRITES = Q(action__in=["entry.added", "entry.changed", "entry.retired"])
_QUARANTINES = Q(action__in=["entry.quarantined", "entry.released"])
_PRIVACY = Q(action__regex=r"^(erasure\.(started|destroyed)|consent\.withdrawn|hold\..*)$")
_OF_SCOPES = Q(action__regex=r"^scope\.(created|changed|weakened|deactivated|reactivated)$")
_OF_PEOPLE = Q(action__regex=r"^(tenant|principal|token|link|webhook)\.|^agent\.(paused|resumed)$")


def write_pack(archive: IO[bytes], since: date, until: date, scope: Scope | None, *, actor: Actor) -> None:
    """The bundle has the whole log, since a part of a chain shows nothing about the rest."""
    actor.require_auditor()
    record("log.inspected", scope, actor=actor, scope_id=scope and scope.id, since=since, until=until)
    head, bundle = export_log(current_tenant().name, actor=actor)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        report = (piece.encode() for piece in _render_report(since, until, scope, head, actor))
        content = {
            "tenant": head.tenant,
            "since": since.isoformat(),
            "until": until.isoformat(),
            "scope": scope and scope.address,
            "report_sha256": _add_file(zipped, REPORT, report),
            "checkpoint": {"seq": head.seq, "hash": head.hash},
            "signed_at": timezone.now().isoformat(timespec="seconds"),
        }
        _add_file(zipped, SIGNATURE, [Document(kind=INSPECTION, content=content).signed(signing_key()).as_file()])
        for name, pieces in bundle.items():
            _add_file(zipped, f"{LOG}/{name}", pieces)


def _add_file(zipped: zipfile.ZipFile, name: str, pieces: Iterable[bytes]) -> str:
    """Writes a file into the zip, and returns its SHA-256."""
    digest = hashlib.sha256()
    with zipped.open(name, "w", force_zip64=True) as opened:
        for piece in pieces:
            opened.write(piece)
            digest.update(piece)
    return digest.hexdigest()


def _render_report(since: date, until: date, scope: Scope | None, head: Statement, actor: Actor) -> Iterator[str]:
    """The report is yielded in pieces, so that a long one need not fit in memory."""
    start, end = (datetime.combine(day, time(), tenant_zone()) for day in (since, until + timedelta(days=1)))
    receipts = visible_receipts(actor).filter(created_at__gte=start, created_at__lt=end).order_by("created_at")
    logged = events.with_whom_they_concern(actor).filter(at__gte=start, at__lt=end, seq__lte=head.seq).order_by("seq")
    if scope:
        receipts, logged = receipts.filter(scope=scope), logged.filter(Q(scope_id=scope.id) | _OF_PEOPLE | _PRIVACY)
    governed = Scope.objects.filter(level__in=GOVERNED).values("id")
    tables = {
        "Permission changes": logged.filter(_OF_SCOPES | _OF_PEOPLE),
        "Erasures, withdrawals and legal holds": logged.filter(_PRIVACY),
        "Quarantines": logged.filter(_QUARANTINES),
        "Writes to personal, agent and board memory": logged.filter(_WRITES).exclude(scope_id__in=governed),
    }
    counts = {"Publications and rollbacks": receipts.count()} | {name: rows.count() for name, rows in tables.items()}
    about = {"since": since, "until": until, "scope": scope, "zone": tenant_zone(), "now": timezone.now()}
    yield _render_part("head", **about, head=head, counts=counts, by=actor.principal)
    yield from (_render_receipt(receipt, actor) for receipt in receipts.iterator(100))
    for title, rows in tables.items():
        yield _render_part("table", title=title, count=counts[title])
        for each in rows.iterator(1000):
            yield _render_part(
                "event", event=each, who=events.who(each), what=events.what(each), details=events.details(each)
            )
        yield "</table>\n"


def _render_receipt(receipt: Receipt, actor: Actor) -> str:
    readable = shows_text(receipt, actor=actor)
    diffs = receipt_diffs(receipt, receipt.versions, actor=actor)
    table = replay_table(receipt.replay, actor=actor) if readable and receipt.replay else None
    checked = {"editions": editions_named_by(receipt), "override": override_of(receipt) if readable else ""}
    return _render_part("receipt", receipt=receipt, readable=readable, diffs=diffs, table=table, **checked)


def _render_part(name: str, **context: Any) -> str:
    return render_to_string(f"console/report/{name}.html", context)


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

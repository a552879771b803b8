"""Only admins see these lists of people and agents, scopes, and jobs."""

from datetime import timedelta
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery, Value
from django.db.models.fields.json import KT
from django.db.models.functions import Concat
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.timesince import timesince

from memgov.console.links import url
from memgov.console.listings.base import Listing, column, link
from memgov.console.templatetags.console import when
from memgov.console.wording import badge
from memgov.core import heartbeats, jobs
from memgov.core.models import Job
from memgov.notify.models import Delivery
from memgov.store.models import Grant, Scope
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal

JOB_NAMES = {
    "cards.preview": "Preview a card's replay",
    "cards.decide": "Replay and publish a card",
    "cards.compare": "Compare a card with the entries",
    "golden.run": "Run a golden set",
    "email.urgent": "Send an email",
    "email.digest": "Send a daily digest",
    "webhooks.deliver": "Call a webhook",
    "scopes.upkeep": "Retire what has expired, and say what is due",
    "entries.finish_move": "Retire an entry that has moved",
    "journal.suggest": "Ask the model what is worth keeping from a journal",
    "files.embed": "Index a large file",
    "runs.alert": "Alert an owner to a run",
    "agents.announce_pause": "Say that an agent is paused or resumed",
    "erasures.destroy": "Finish an erasure",
    **dict.fromkeys(["ledger.note", "ledger.withdrawal", "ledger.hold", "ledger.erasure"], "Write to the ledger"),
    **dict.fromkeys(["ledger.policy", "ledger.quarantine", "ledger.rollback", "ledger.tenant"], "Write to the ledger"),
    "access.announce": "Say that somebody's access is wider",
    "scopes.embed": "Embed a scope's entries",
    "scopes.index": "Index a large scope",
    "cards.check": "Check a card",
    "cards.impact": "Measure what a card would change",
    "cards.lapse": "Undo an urgent card that nobody confirmed",
    "cases.bisect": "Look for what broke a case",
    "corrections.draft": "Draft a card from a correction",
    "entries.check_notes": "Compare notes with approved entries",
    "entries.compare": "Compare a scope's entries",
    "feedback.count": "Count feedback",
    "people.report_leaver": "Say what a leaver has to hand on",
    "slack.decide": "Act on a click in Slack",
    "slack.send": "Send a card to Slack",
    "sources.answer": "Check a text against the sources",
    "sources.find_drift": "Check entries against a source",
    "sources.read": "Read a source",
    "cards.recheck": "Count approvals again",
}


def _status_badge(principal: Principal) -> SafeString:
    if not principal.is_active:
        return badge("inactive", "Deactivated")
    if principal.paused_at:
        return badge("stale", "Paused")
    if principal.kind == Principal.Kind.PERSON and principal.last_login is None:
        return badge("open", "Never signed in")
    return badge("active", "Active")


class Principals(Listing):
    route = "people/"
    title = "People and agents"
    when_empty = "Invite a person or add an agent."
    ordering = ["kind", "handle"]
    search_fields = ["handle", "name", "email"]
    list_filter = ["kind"]
    list_display = [
        column("Name", lambda principal: link("principal", principal.id, principal), "name"),
        column("Handle", lambda principal: principal.handle, "handle"),
        column("Kind", lambda principal: principal.get_kind_display(), "kind"),
        column("Roles", lambda principal: ", ".join(principal.roles)),
        column("Status", _status_badge),
    ]

    def rows(self, actor: Actor) -> QuerySet[Principal]:
        actor.require_admin()
        return Principal.objects.exclude(kind=Principal.Kind.PROCESS)

    def buttons(self, actor: Actor) -> list[tuple[str, str]]:
        labels = {"person": "Invite a person", "agent": "Add an agent", "team": "Add a team"}
        return [(label, url("principal_add", kind)) for kind, label in labels.items()]


def _names_with_right(scope: Scope, right: str) -> str:
    return ", ".join(sorted(str(grant.principal) for grant in scope.grants.all() if grant.right == right))


class Scopes(Listing):
    route = "scopes/"
    title = "Scopes"
    intro = "A scope is one area of memory, with its own readers and its own rules for approving changes."
    when_empty = "Add a workflow scope for one agent's job, or a shared scope for what many agents read."
    ordering = ["level", "name"]
    search_fields = ["name"]
    list_display = [
        column("Scope", lambda scope: link("scope", scope.id, scope), "name"),
        column("Approvers", lambda scope: _names_with_right(scope, Grant.Right.APPROVE)),
        column("Approvals needed", lambda scope: scope.quorum if scope.is_governed else ""),
        column("Writer", lambda scope: scope.writer if scope.is_governed else "Its members"),
        column("Readers", lambda scope: _names_with_right(scope, Grant.Right.READ)),
        column("Status", lambda scope: badge("active", "Active") if scope.is_active else badge("off", "Deactivated")),
    ]

    def rows(self, actor: Actor) -> QuerySet[Scope]:
        actor.require_admin()
        return Scope.objects.filter(holder=None).select_related("writer").prefetch_related("grants__principal")

    def buttons(self, actor: Actor) -> list[tuple[str, str]]:
        labels = {"workflow": "Add a workflow scope", "shared": "Add a shared scope", "board": "Add a board"}
        return [(label, url("scope_add", level)) for level, label in labels.items()]


def _retry_button(job: Job) -> SafeString | str:
    if not (job.state == Job.State.DEAD or (job.state == Job.State.QUEUED and job.not_before)):
        return ""
    # It submits the form that Django puts around the list, which has the CSRF token.
    return format_html('<button class="mg-button" formaction="{}">Try again</button>', url("job_retry", job.id))


def _about(job: Any) -> str:
    return f"{job.event} to {job.address}" if job.address else job.principal or job.scope or ""


def _next_try(job: Job) -> str:
    if job.state != Job.State.QUEUED:
        return "None, unless you try again" if job.state == Job.State.DEAD else ""
    return when(job.not_before) if job.not_before and job.not_before > timezone.now() else "Now"


def _in_words(wait: timedelta) -> str:
    if (seconds := int(wait.total_seconds())) < 120:
        return "1 second" if seconds == 1 else f"{seconds} seconds"
    now = timezone.now()
    return timesince(now - wait, now)


class Jobs(Listing):
    route = "jobs/"
    title = "Jobs"
    intro = "Jobs are memgov’s background work, such as replays and emails."
    when_empty = "No work is waiting, and none has failed. A job that keeps failing shows here as dead."
    ordering = ["state", "created_at"]
    list_display = [
        column("Job", lambda job: JOB_NAMES.get(job.name, job.name)),
        column("About", _about),
        column("State", lambda job: badge(job.state, job.get_state_display()), "state"),
        column("Attempts", lambda job: job.attempts),
        column("Last error", lambda job: job.cause or job.error),
        column("Next try", _next_try, "not_before"),
        column("Queued", lambda job: when(job.created_at), "created_at"),
        column("Action", _retry_button),
    ]

    def more_context(self, actor: Actor) -> dict[str, Any]:
        backlog = jobs.backlog()
        return {"backlog": backlog, "waited": _in_words(backlog.longest_wait), "alive": heartbeats.alive()}

    def rows(self, actor: Actor) -> QuerySet[Job]:
        actor.require_admin()
        target = OuterRef("target")
        delivery, scope = Delivery.objects.filter(id=target), Scope.objects.filter(id=target)
        return Job.objects.annotate(
            address=Subquery(delivery.values("webhook__url")),
            event=Subquery(delivery.values(type=KT("body__type"))),
            cause=Subquery(delivery.values("error")),
            principal=Subquery(Principal.objects.filter(id=target).values("handle")),
            scope=Subquery(scope.values(address=Concat("level", Value("/"), "name"))),
        )

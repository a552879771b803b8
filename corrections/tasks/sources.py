"""Holds the jobs that fetch and read a source's editions, check live entries against them, and answer queries."""

import hashlib
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from pathlib import PurePosixPath
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from audit.actions import record
from corrections.actions.sources import FIND_DRIFT, READ, check_cards_again, lock_source, store_edition
from corrections.checks.conflicts import CHECK
from corrections.checks.run import UNREADABLE, awaits_source, editions_of
from corrections.checks.verdict import OUTDATED, statements_by_weakness
from corrections.comparison.inference import Models, NoModel, available_models, load_models
from corrections.comparison.sentences import statements_of
from corrections.comparison.support import NOT_FOUND, Search, judge_text
from corrections.models import UNDECIDED, Card, CheckRun, Edition, Finding, Passage, Source, SourceQuery
from corrections.queries.sources import standing_findings
from corrections.queries.subjects import lacking_basis
from corrections.sources.documents import FORMATS, Unreadable, read_with_limits
from corrections.sources.drift import NEAR, STATEMENTS_CHECKED, Drift, drift_in
from corrections.sources.editions import BATCH, passages_from, searcher_of
from corrections.sources.judging import SourceJudge, marks_of, with_condition
from memgov.core import jobs, outbound
from memgov.core.models import Job
from memgov.core.tenant import in_tenant
from memgov.notify.inbox import send_notice
from memgov.notify.webhooks import send_webhook
from memgov.store import embedder
from memgov.store.kinds import Kind
from memgov.store.models import Entry
from memgov.store.queries import approving_people, owners_of
from memgov.tenancy.actor import Actor
from memgov.tenancy.queries import outbound_hosts

FETCH_TIMEOUT = 60
QUERY_LASTS = timedelta(minutes=2)
DIED = "memgov failed while working on it. An admin can see the error under Jobs."
ERASED = "Its address was erased before it was fetched. Retire it, or upload an edition."
_ENDINGS = {
    "text/html": ".html",
    "text/markdown": ".md",
    "text/plain": ".txt",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
}


def _targets_of(job_name: str) -> list[UUID]:
    return list(Job.objects.filter(name=job_name).values_list("target", flat=True))


def queue_source_work() -> None:
    """Queues the URLs that are due, and the checks that an upgrade or a missing model has left undone."""
    now, in_use = timezone.now(), Source.objects.filter(retired_at=None)
    SourceQuery.objects.filter(created_at__lt=now - QUERY_LASTS).delete()
    reading = Job.objects.filter(name=READ).exclude(state=Job.State.DEAD)  # one failure must not end the refreshes
    due = in_use.filter(refresh_at__lte=now).exclude(id__in=reading.values("target"))
    for source_id in due.values_list("id", flat=True):
        jobs.enqueue(READ, source_id, lane=source_id)

    uncompared = in_use.filter(current__isnull=False, current__compared_at=None).exclude(id__in=_targets_of(FIND_DRIFT))
    waiting = Card.objects.filter(state__in=UNDECIDED).exclude(id__in=lacking_basis())
    waiting = waiting.exclude(current__in=_targets_of(CHECK))
    is_unchecked = Q(current__check_run=None) | Q(current__check_run__not_run=OUTDATED)
    behind = waiting.filter(is_unchecked, moved_at__lt=now - QUERY_LASTS)
    without_model = waiting.filter(current__check_run__in=CheckRun.objects.exclude(editions=[]).exclude(not_run=""))
    if (uncompared.exists() or without_model.exists()) and available_models():
        behind |= without_model
        for source_id in uncompared.values_list("id", flat=True):
            jobs.enqueue(FIND_DRIFT, source_id, lane=source_id)
    for revision_id in behind.values_list("current", flat=True)[:100]:
        jobs.enqueue(CHECK, revision_id)


def read_source(source_id: UUID, lease: jobs.Lease) -> None:
    """Fetches the source's URL if that is due, and cuts each unread edition into passages."""
    with in_tenant(lease.job.tenant_id):
        source, hosts = Source.objects.get(id=source_id), outbound_hosts()
    if source.refresh_at and source.refresh_at <= timezone.now():
        _fetch(source, hosts, lease)
    while True:
        with in_tenant(lease.job.tenant_id):
            edition = source.editions.exclude(content=None).order_by("number").first()
        if edition is None:
            break
        _read(source, edition, lease)
    with in_tenant(lease.job.tenant_id):
        source = lock_source(source)
        if source.is_unread and not (source.latest or source.url):  # or its scopes would wait for it for ever
            _fail(source, ERASED)


def _fetch(seen: Source, hosts: outbound.Hosts, lease: jobs.Lease) -> None:
    try:
        content, media_type = outbound.get(
            seen.url, timeout=FETCH_TIMEOUT, hosts=hosts, limit=settings.MEMGOV_MAX_SOURCE_BYTES
        )
        named = FORMATS.get(PurePosixPath(urlsplit(seen.url).path).suffix.lower())
        declared = FORMATS.get(_ENDINGS.get(media_type, ""))
        if (format := (named if media_type == "text/plain" else declared) or named or declared) is None:
            raise Unreadable("The address gave something other than Markdown, text, HTML, PDF or DOCX.")
        # A page's bytes often change when its text does not, so its text decides whether it is a new edition.
        digest, error = hashlib.sha256(repr(read_with_limits(content, format)).encode()).hexdigest(), ""
    except (outbound.CallFailed, Unreadable) as fault:
        error = str(fault)
    with in_tenant(lease.job.tenant_id):
        source = lock_source(seen)
        lease.hold()
        if source.retired_at or not source.url:
            return
        source.refresh_at = timezone.now() + timedelta(hours=1 if error else source.refresh_hours or 1)
        if error:
            _fail(source, error)
        elif not store_edition(source, content, format or "", digest=digest, actor=Actor.process()):
            if source.state == Source.State.FAILED and source.current_id:  # the address answers again
                source.state, source.error = Source.State.READY, ""
            source.save()


def _fail(source: Source, error: str) -> None:
    """Marks a locked source as failed. Its last readable edition, if it has one, stays in use."""
    is_news, was_awaited = (source.state, source.error) != (Source.State.FAILED, error), source.is_unread
    source.state, source.error = Source.State.FAILED, error[:500]
    source.is_unread = source.editions.exclude(content=None).exists()
    source.save()
    if is_news:
        record("source.failed", source, actor=Actor.process(), number=source.latest)
        people = [person for scope in source.scopes.all() for person in approving_people(scope)]
        message = "A source that cards are checked against could not be read. Open it to see why."
        send_notice(people, message, topic=f"source:{source.id}", path=source.path)
    if was_awaited:
        check_cards_again(source)


def _read(seen: Source, edition: Edition, lease: jobs.Lease) -> None:
    model, passages = embedder.current(), []
    try:
        passages = passages_from(read_with_limits(bytes(edition.content or b""), edition.format), edition, model)
    except Unreadable as fault:
        edition.error = str(fault)[:500]
    with in_tenant(lease.job.tenant_id):
        Passage.objects.bulk_create(passages, BATCH)  # before the locks, since a long document takes seconds
        source = lock_source(seen)
        lease.hold()
        edition.content, edition.passage_count, edition.embedder = None, len(passages), model.name if model else ""
        edition.save()
        if source.retired_at:
            return
        if edition.error:
            if edition.number == source.latest:  # or else the next one decides the source's state
                _fail(source, edition.error)
            return
        source.current, source.is_unread = edition, source.latest > edition.number
        source.state, source.error = Source.State.PROCESSING, ""
        source.save()
        record("source.edition_read", source, actor=Actor.process(), edition=edition.id, passages=len(passages))
        jobs.enqueue(FIND_DRIFT, source.id, lane=source.id)
        check_cards_again(source)


def reading_died(source_id: UUID, lease: jobs.Lease) -> None:
    source = lock_source(Source.objects.get(id=source_id))
    source.editions.exclude(content=None).update(content=None, error=DIED)
    source.refresh_at = source.refresh_at and timezone.now() + timedelta(hours=1)
    _fail(source, DIED)


def drift_died(source_id: UUID, lease: jobs.Lease) -> None:
    _fail(lock_source(Source.objects.get(id=source_id)), DIED)


def find_drift(source_id: UUID, lease: jobs.Lease) -> None:
    """Checks every live entry of the source's scopes against its newest edition, and tells their owners."""
    with in_tenant(lease.job.tenant_id):
        seen = Source.objects.select_related("current").get(id=source_id)
    if (edition := seen.current) is None or edition.compared_at or seen.retired_at:
        return
    try:
        findings, fault = _findings(seen, edition, load_models()), ""
    except NoModel as error:
        findings, fault = [], f"Its scopes' entries have not been checked against it. {error}"
    with in_tenant(lease.job.tenant_id):
        source = lock_source(seen)
        lease.hold()
        if source.current_id != edition.id or source.retired_at:
            return
        if source.latest == edition.number and (source.state != Source.State.FAILED or source.error == DIED):
            source.state, source.error = Source.State.READY, fault
            source.save()
        if fault:
            return
        Finding.objects.bulk_create(findings, BATCH)
        Edition.objects.filter(id=edition.id).update(compared_at=timezone.now())
        record("source.compared", source, actor=Actor.process(), edition=edition.id, findings=len(findings))
        _notify_owners(source, findings)


def _drift_where_it_applies(entry: Entry, drift: Drift | None, search: Search, models: Models) -> Drift | None:
    """Reads an entry that has a condition with that condition, which may bear it out or contradict it."""
    for number, statement in enumerate(statements_of(entry.text)[:STATEMENTS_CHECKED]):
        placed = [
            each for said in with_condition(statement, entry.applies) for each in judge_text(said, search, models)
        ]
        if against := next((each for each in placed if each.result == "contradicted"), None):
            return Drift(number, replace(against, statement=statement), against.reason, None)
        if drift and drift.statement == number and all(each.result == "supported" for each in placed):
            drift = None
    return drift


def _findings(source: Source, edition: Edition, models: Models) -> list[Finding]:
    with in_tenant(source.tenant_id):
        compared = source.editions.exclude(compared_at=None).defer("content")
        previous = compared.filter(number__lt=edition.number).order_by("number").last()
        standing = standing_findings().filter(edition=previous)
        earlier = {each.entry_id: each for each in standing} if previous else {}
        live = Entry.objects.live().filter(scope__in=source.scopes.filter(is_active=True), subject=None)
        entries = list(live.exclude(kind__in=[Kind.EPISODE, Kind.HANDOFF]).only("text", "version", "scope", "applies"))
    search, search_before = searcher_of(edition, models), searcher_of(previous, models) if previous else None
    findings = []
    for entry in entries:
        was = earlier.get(entry.id)
        drift = drift_in(entry.text, search, search_before, models, was.statement if was else None)
        if entry.applies:
            drift = _drift_where_it_applies(entry, drift, search, models)
        if drift:
            excerpt = drift.judgement.excerpt
            is_near = excerpt is not None and excerpt.closeness >= NEAR
            is_contradicted = drift.judgement.result == "contradicted"
            finding = Finding(
                edition=edition, entry=entry, version=entry.version, statement=drift.statement, reason=drift.reason
            )
            finding.result = Finding.Result.CONTRADICTED if is_contradicted else Finding.Result.NO_LONGER_SUPPORTED
            if excerpt and is_near:
                finding.passage_id, finding.sentence, finding.marks = (
                    excerpt.passage.id,
                    excerpt.position,
                    marks_of(drift.judgement),
                )
            if was:
                finding.old_passage_id, finding.card_id = was.old_passage_id, was.card_id
            elif drift.old:
                finding.old_passage_id = drift.old.passage.id
            findings.append(finding)
    return findings


def _notify_owners(source: Source, findings: list[Finding]) -> None:
    counts = Counter(finding.entry.scope_id for finding in findings)
    for scope in source.scopes.filter(id__in=counts):
        entries = "1 entry" if counts[scope.id] == 1 else f"{counts[scope.id]} entries"
        message, approvers = f"A source does not support {entries} in {scope}.", set(approving_people(scope))
        topic = f"drift:{source.current_id}:{scope.id}"
        send_notice(approvers, message, topic=topic, path=source.path)
        send_notice(set(owners_of(scope)) - approvers, message, topic=topic, path=scope.review_path)
        send_webhook("source.findings", source=str(source.id), scope=scope.address, findings=counts[scope.id])


def answer_query(query_id: UUID, lease: jobs.Lease) -> None:
    with in_tenant(lease.job.tenant_id):
        if (query := SourceQuery.objects.filter(id=query_id).first()) is None:
            return
        editions, is_awaited = editions_of(query.scope_id), awaits_source(query.scope_id)
    try:
        if not editions:
            raise NoModel("The scope's source is still being read." if is_awaited else UNREADABLE)
        judged = statements_by_weakness(
            CheckRun(statements=list(SourceJudge(editions, load_models()).judge(query.text)))
        )
        result, reason = (judged[0]["result"], judged[0]["reason"]) if judged else ("not_found", NOT_FOUND)
        passages = list(dict.fromkeys(cited["passage"] for each in judged for cited in each["citations"]))
        answer = {"result": "not_found" if result == "disputed" else result, "reason": reason, "passages": passages}
    except NoModel as fault:
        answer = {"fault": str(fault)}
    with in_tenant(lease.job.tenant_id):
        SourceQuery.objects.filter(id=query_id).update(text="", answer=answer)

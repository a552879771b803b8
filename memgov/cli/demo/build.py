"""Makes the demo company, through the same actions as any other tenant's people and agents."""

import base64
import sys
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils import timezone
from ruamel.yaml import YAML

from corrections.actions.approve import approve_card
from corrections.actions.boards import Note, write_note
from corrections.actions.consent import NewConsent, record_consent
from corrections.actions.correct import NewCorrection, receive_correction
from corrections.actions.facts import NewFact, add_fact
from corrections.actions.feedback import NewFeedback, give_feedback
from corrections.actions.journal import Episode, add_episode
from corrections.actions.keyed import Handoff, put_file, put_handoff
from corrections.actions.propose import propose_card
from corrections.actions.publish import publish_card
from corrections.actions.review import comment_on_card
from corrections.actions.sources import NewSource, SourceFile, add_edition, add_source
from corrections.actions.write import write_entry
from corrections.cards.proposals import Evidence, Proposal, Remark
from corrections.comparison.inference import unload_models
from corrections.tasks.upkeep import queue_upkeep
from memgov.cli.demo.past import actor_named, date_back, decide_long_ago, remember_long_ago
from memgov.cli.output import say
from memgov.console.links import link_url
from memgov.core import jobs
from memgov.core.inputs import parse
from memgov.core.tenant import in_tenant
from memgov.gateway.recall import recall
from memgov.gateway.search import Search
from memgov.gateway.visibility import access_scope, scope_or_own
from memgov.interchange.fleet.apply import apply_fleet
from memgov.interchange.fleet.file import read_fleet
from memgov.store.content import Add
from memgov.store.sessions.life import SessionSpec, start_session
from memgov.store.sessions.state import Setting, set_value
from memgov.tenancy.actions.runs import RunReport, report_run
from memgov.tenancy.actions.sign_in import make_link
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal, Tenant
from memgov.tenancy.queries import tenant_today

TENANT = "demo"
GUIDES = {"asha": "Approver", "ben": "Proposer"}
_HERE = Path(__file__).parent
AGENT, OWNER, BOARD = "morning-brief", "asha", "board/onboarding"
MONTH = 30 * 24 * 60 * 60


def fill_tiers(story: dict[str, Any]) -> None:
    agent, none = actor_named(AGENT), Evidence()
    scope = scope_or_own(None, actor=agent)
    for content in story["owner_writes"]:
        write_entry(scope, parse(Add, {"action": "add", **content}), none, actor=actor_named(OWNER))
    for path, text in story["files"].items():
        put_file(scope, path, text, version=None, evidence=none, actor=agent)
    for task, handoff in story["handoffs"].items():
        put_handoff(scope, task, parse(Handoff, handoff), version=None, evidence=none, actor=agent)
    for subject, relation, value in story["facts"]:
        add_fact(NewFact(subject=subject, relation=relation, object=value), actor=agent)

    last = None
    for line in story["journal"]:
        days, corrects = line.pop("days"), line.pop("corrects_last", False) and last
        fields = {
            **line,
            "day": tenant_today() - timedelta(days=days),
            "corrects": str(corrects.id) if corrects else None,
        }
        last = add_episode(scope, parse(Episode, fields), actor=agent).entry
        assert last
        date_back(last, days)
    for note in story["board"]:
        writer = actor_named(note.pop("by"))
        write_note(access_scope(BOARD, actor=writer), parse(Note, note), actor=writer)

    session = start_session(SessionSpec(use_case=story["session"]["use_case"], ttl_seconds=MONTH), actor=agent)
    for key, value in story["session"]["state"].items():
        set_value(str(session.id), key, Setting(value=value), actor=agent)


@transaction.atomic
def ensure_demo() -> str:
    """Makes the demo if it is missing, whole or not at all. Returns a greeting with fresh sign-in links."""
    is_new = not Tenant.objects.filter(name=TENANT).exists()
    if is_new:
        say("Making the demo company")
        apply_fleet(read_fleet((_HERE / "fleet.yaml").read_bytes()))
    tenant = Tenant.objects.get(name=TENANT)
    with in_tenant(tenant.id):
        if is_new:
            _play(YAML(typ="safe").load(_HERE / "story.yaml"), tenant)
            unload_models()  # this process goes on only to supervise the others
        people = Principal.objects.filter(handle__in=GUIDES, kind=Principal.Kind.PERSON, is_active=True)
        links = [
            f"{GUIDES[person.handle]} ({person}):\n  {link_url(make_link(person, actor=Actor.process()))}\n"
            for person in people.order_by("handle")
        ]
    return "\n".join(["", *links, f"Each link works once. For another: {sys.argv[0]} login demo/asha\n"])


def _play(story: dict[str, Any], tenant: Tenant) -> None:
    for spec in YAML(typ="safe").load(_HERE / "history.yaml"):
        decide_long_ago(spec, tenant)
    handbook, keeper = (_HERE / "handbook.md").read_text(), actor_named("meera")
    for spec in story["cards"]:
        for question, good, bad in spec.get("answers", []):
            _judge_answers(question, ["good"] * good + ["bad"] * bad)
        if name := spec.get("files_handbook"):
            source = add_source(NewSource(name=name, scopes=[spec["scope"]], file=_file(handbook)), actor=keeper)
            jobs.run_queued(tenant.id)
        if "new_edition" in spec:
            for old, new in spec["new_edition"].items():
                handbook = handbook.replace(old, new)
            add_edition(source.id, _file(handbook), actor=keeper)
            jobs.run_queued(tenant.id)
        proposer = actor_named(spec["by"], spec.get("for"))
        proposal = _proposal(spec, proposer)
        for _ in range(spec.get("times", 1)):
            card = propose_card(proposal, actor=proposer).card
        for author, text in spec.get("comments", {}).items():
            comment_on_card(card.id, Remark(text=text), actor=actor_named(author))
        for approver in spec.get("approvers", []):
            compatible = [each["entry"] for each in card.current.comparison.related]
            approve_card(card.id, revision=1, compatible=compatible, actor=actor_named(approver))
        jobs.run_queued(tenant.id)
        if "publish" in spec:
            publish_card(card.id, revision=1, actor=actor_named(spec["publish"]))
    for said in story["corrections"]:
        speaker = actor_named(said.pop("by"), said.pop("for", None))
        if speaker.is_agent:
            said["manifest"] = str(recall(Search(query=said["question"], limit=3), actor=speaker).manifest.id)
        receive_correction(parse(NewCorrection, said), actor=speaker)
        jobs.run_queued(tenant.id)
    for note in story["memory"]:
        writer = actor_named(note["by"], note.get("for"))
        change = parse(Add, {"action": "add", "text": note["text"], "kind": note["kind"]})
        write_entry(access_scope(note["scope"], actor=writer), change, Evidence(), actor=writer)
    for note in story["aged"]:
        remember_long_ago(note, person="asha")
    for spec in story["runs"]:
        at = timezone.now() - timedelta(days=spec.pop("days"))
        report_run(parse(RunReport, {"at": at, **spec}), actor=actor_named("morning-brief"))
    fill_tiers(YAML(typ="safe").load(_HERE / "tiers.yaml"))
    for ref, spec in story["subjects"].items():
        about = {"subject": ref, "purpose": spec["basis"]["purpose"]}
        record_consent(ref, parse(NewConsent, spec["basis"]), actor=actor_named("meera"))
        writer = actor_named("morning-brief")
        for text in spec["notes"]:
            change = parse(Add, {"action": "add", "text": text, **about})
            write_entry(scope_or_own(None, actor=writer), change, Evidence(), actor=writer)
        recall(parse(Search, {"query": spec["notes"][0], "limit": 2, **about}), actor=writer)
    queue_upkeep()
    jobs.run_queued(tenant.id)


def _judge_answers(question: str, outcomes: list[str]) -> None:
    agent = actor_named("docs-assistant", "ben")
    for outcome in outcomes:
        manifest = recall(Search(query=question, limit=2), actor=agent).manifest
        give_feedback(parse(NewFeedback, {"manifest": str(manifest.id), "outcome": outcome}), actor=agent)


def _file(text: str) -> SourceFile:
    return SourceFile(path="handbook.md", content_base64=base64.b64encode(text.encode()).decode())


def _proposal(spec: dict[str, Any], proposer: Actor) -> Proposal:
    entries = access_scope(spec["scope"], actor=proposer).entries
    changes = [{"action": "add", "kind": "rule", "key": key, "text": text} for key, text in spec.get("add", {}).items()]
    for key, text in spec.get("replace", {}).items():
        entry = entries.get(live_key=key)
        changes.append({"action": "replace", "entry": str(entry.id), "version": entry.version, "text": text})
    cases = [
        {
            "kind": kind,
            "question": question,
            "assert": [{"type": "icontains", "value": says}, *({"type": "not-icontains", "value": v} for v in never)],
        }
        for kind, question, says, *never in spec["cases"]
    ]
    evidence: dict[str, Any] = {"source": spec["source"], "checked_at": timezone.now()} if "source" in spec else {}
    if "asked" in spec:
        evidence["manifest"] = str(recall(Search(query=spec["asked"], limit=3), actor=proposer).manifest.id)
    fields = {"scope": spec["scope"], "correction": spec["correction"], "changes": changes, "cases": cases}
    return parse(Proposal, fields | evidence)

"""Gets answers to cases from retrieval, an agent or a model. Each runner raises CallFailed rather than guess."""

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings

from corrections.models import Replay, ReplayVerdict
from corrections.replay.cases import ReplayCase, joined
from memgov.core import outbound
from memgov.core.chat import answer_in, ask_model, text_at
from memgov.core.shares import waiting_outside
from memgov.store.conditions import in_words
from memgov.store.models import Entry, Scope
from memgov.store.policy import RunnerSpec

_NOTES = {
    "retrieval": "The agent was not asked: this checks the entries that it would be given.",
    "http": "Your agent was asked each question.",
    "model": "A chat model was asked, given the entries served. Your own agent was not.",
}
MODEL_BRIEF = "Answer the user's question from these memory entries alone. If they do not say, say so.\n\n"


def describe_runner(replay: Replay) -> str:
    return "Not every question could be asked." if replay.verdict == ReplayVerdict.ERROR else _NOTES[replay.runner]


@dataclass(frozen=True)
class RunnerRequest:
    replay_case: ReplayCase
    phase: str  # before or after
    entries: list[Entry]
    scope: Scope  # whose policy chose the runner
    card_id: UUID | None
    scope_ids: tuple[UUID, ...]  # what it reads


def answers_to(
    requests: Sequence[RunnerRequest],
    spec: RunnerSpec,
    token_for: Callable[[RunnerRequest], str],
    hosts: outbound.Hosts,
) -> list[list[str]]:
    """Returns each request's answers, one for each repeat. It uses no database, and stops at the first failure."""
    if spec.runner == "retrieval":
        return [[joined(request.entries)] for request in requests]

    def answer(ask: RunnerRequest) -> str:
        if ask.replay_case.context:  # it is about what the agent is given, and asks nothing
            return joined(ask.entries)
        return _ask_agent(ask, spec, token_for(ask), hosts) if spec.runner == "http" else _ask_model(ask, spec, hosts)

    pool = ThreadPoolExecutor(spec.concurrency)
    with waiting_outside():
        try:
            answers = list(pool.map(answer, [request for request in requests for _ in range(spec.repeats)]))
        finally:
            pool.shutdown(cancel_futures=True)
    return [answers[start : start + spec.repeats] for start in range(0, len(answers), spec.repeats)]


def _with_condition(entry: Entry) -> str:
    return f"[only for {in_words(entry.applies)}] {entry.text}" if entry.applies else entry.text


def _ask_agent(request: RunnerRequest, spec: RunnerSpec, token: str, hosts: outbound.Hosts) -> str:
    body = {
        "question": request.replay_case.question,
        "context": "\n".join(map(_with_condition, request.entries)),
        "entries": [
            {"id": str(each.id), "version": each.version, "text": each.text}
            | ({"applies": each.applies} if each.applies else {})
            for each in request.entries
        ],
        "where": request.replay_case.where,
        "phase": request.phase,
        "token": token,
        "api": f"{settings.MEMGOV_URL}/api/v1",
        "scope": request.scope.address,
        "card": request.card_id and str(request.card_id),
        "case": request.replay_case.case,
        "about": [each._asdict() for each in sorted(request.replay_case.about)],
    }
    secret = outbound.signing_secret(request.scope.id)
    reply = outbound.post_signed(
        spec.url or "", body, secret=secret, message_id=str(uuid.uuid4()), timeout=spec.timeout, hosts=hosts
    )
    answer = text_at(reply, ["answer"], 'The agent\'s reply is not JSON with a string "answer".')
    return answer_in(answer, "agent") if answer or request.entries else ""  # with nothing served, it may say nothing


def _ask_model(request: RunnerRequest, spec: RunnerSpec, hosts: outbound.Hosts) -> str:
    brief = MODEL_BRIEF + "\n".join(f"- {_with_condition(each)}" for each in request.entries)
    return ask_model(
        spec.url, spec.model, brief=brief, question=request.replay_case.question, timeout=spec.timeout, hosts=hosts
    )

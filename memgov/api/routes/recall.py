from dataclasses import asdict
from typing import Any

from django.http import HttpResponse, JsonResponse
from ninja import Router
from pydantic import Field

from corrections.replay.trials import overlays_for
from memgov.api import present, shapes
from memgov.api.requests import READS, Request
from memgov.core.inputs import Input
from memgov.core.scanning import find
from memgov.gateway.manifests import access_manifest
from memgov.gateway.ranking import Hit
from memgov.gateway.recall import recall, recall_in_replay
from memgov.gateway.search import Search
from memgov.tenancy.actor import Actor

router = Router(tags=[READS])


def _hit(hit: Hit, actor: Actor) -> dict[str, Any]:
    passage = hit.passage
    place = {
        "path": passage and hit.entry.key,
        "heading": (passage and passage.heading) or None,
        "line": passage and passage.line,
    }
    return {**present.entry(hit.entry, actor), "score": hit.score, **place}


@router.post("/recall", response=shapes.Recalled)
def recall_entries(request: Request, body: Search) -> HttpResponse:
    """Returns the entries that best answer a query, from the scopes named or else all that the caller reads."""
    replay_view = request.replay_view
    recalled = (
        recall_in_replay(replay_view, body, actor=request.actor)
        if replay_view
        else recall(body, trials=overlays_for(request.actor), actor=request.actor)
    )
    reply = {
        "results": [_hit(hit, request.actor) for hit in recalled.ranking.hits],
        "omitted": [{"reason": reason, "count": count} for reason, count in recalled.ranking.omitted.items()],
        "manifest": recalled.manifest.id,
        "search": "keyword" if recalled.keyword_only else "hybrid",
        "notice": " ".join(filter(None, [recalled.subject_access.notice, recalled.keyword_only])) or None,
    }
    return JsonResponse(reply)  # not checked against its shape, for speed; a test does that


class ToScreen(Input):
    text: str = Field(max_length=200_000)


@router.post("/screen", response=shapes.Findings)
def screen(request: Request, body: ToScreen) -> dict[str, Any]:
    """Finds secrets, financial and government ids, emails and phone numbers in the text. It stores nothing."""
    return {"findings": [asdict(finding) for finding in find(body.text)]}


@router.get("/manifests/{id}", response=shapes.Manifest)
def get_manifest(request: Request, id: str) -> dict[str, Any]:
    """Returns what one read served. An approver sees the items of the scopes that they approve."""
    manifest, items = access_manifest(id, actor=request.actor)
    return {
        "id": manifest.id,
        "items": [{"id": entry, "version": version} for entry, version in items],
        "trials": manifest.trials,
        "reader": manifest.reader.handle,
        "user": manifest.user and manifest.user.handle,
        "at": manifest.created_at,
    }

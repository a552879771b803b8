"""Answers Slack's signed requests. Slack waits three seconds, so none takes a scope's lock or makes two calls."""

import json
import logging
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any
from urllib.parse import parse_qs

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from pydantic import BaseModel, Field
from slack_sdk.models.views import View
from slack_sdk.signature import SignatureVerifier

from audit.actions import record_refusal
from corrections.actions.correct import NewCorrection, receive_correction
from corrections.cards.permissions import CardPermissions
from corrections.cards.proposals import Reason
from corrections.checks.verdict import contradictions
from corrections.models import Card
from corrections.queries import cards
from memgov.core import jobs, throttle
from memgov.core.errors import Invalid, NotFound, Refusal
from memgov.core.inputs import parse, parse_id, unstorable
from memgov.core.links import console_path
from memgov.core.outbound import CallFailed
from memgov.core.tenant import in_tenant
from memgov.slack.blocks import buttons, modal, plain, text_box
from memgov.slack.client import SIGNING_SECRET, Slack, secret_of
from memgov.slack.decisions import DECIDE
from memgov.slack.models import Click, Workspace
from memgov.slack.people import actor_with, email_of
from memgov.store.screening import screened
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import HANDLE_PATTERN, Tenant

logger = logging.getLogger(__name__)

CORRECT, CORRECT_TITLE = "correct", "Correct the agent"  # as in the manifest
TIMEOUT = 2  # seconds
REMEMBERED_FOR = timedelta(hours=1)  # a signature is good for five minutes


class _Named(BaseModel):
    id: Annotated[str, Field(pattern=r"^[A-Z0-9]{1,32}$")]


class _Action(BaseModel):
    action_id: str
    value: str = ""


class _Typed(BaseModel):
    value: str | None = None


class _State(BaseModel):
    values: dict[str, dict[str, _Typed]] = {}


class _View(_Named):
    callback_id: str = ""
    private_metadata: str = ""
    state: _State = _State()

    def typed(self, name: str) -> str:
        text = self.state.values.get(name, {}).get(name, _Typed()).value or ""
        for _, message in unstorable(text):
            raise Invalid.field(name, message)
        return text


class _Said(BaseModel):
    text: str = ""


class Payload(BaseModel):
    """These are the fields that memgov reads. Slack sends many more."""

    type: str
    user: _Named
    team: _Named
    trigger_id: str = ""
    callback_id: str = ""
    actions: list[_Action] = []
    view: _View | None = None
    message: _Said = _Said()


@csrf_exempt
@require_POST
def receive(request: HttpRequest, tenant_name: str) -> HttpResponse:
    tenant = Tenant.objects.filter(name=tenant_name).first() if re.fullmatch(HANDLE_PATTERN, tenant_name) else None
    secret = secret_of(tenant, SIGNING_SECRET) if tenant else ""
    if not (tenant and secret and SignatureVerifier(secret).is_valid_request(request.body, request.headers)):
        return _refuse(401, "The request is not signed with this tenant's Slack secret, or is over five minutes old.")
    with in_tenant(tenant.id):
        workspace = Workspace.objects.filter(is_on=True).first()
    if workspace is None:
        return _refuse(404, "Slack is not connected. Run memgov slack connect.")
    form = parse_qs(request.body.decode())
    if "ssl_check" in form:
        return HttpResponse()
    try:
        payload = Payload.model_validate(json.loads(form["payload"][0]))
    except (KeyError, ValueError, RecursionError):
        return _refuse(400, "The body is not one of Slack's interaction payloads.")
    if payload.team.id != workspace.team:
        return _refuse(403, "The request is from another Slack workspace.")
    try:
        reply = Interaction(payload, workspace, Slack(tenant, timeout=TIMEOUT)).answer()
    except Refusal as refusal:
        return _refuse(refusal.status, refusal.detail)
    except CallFailed as failure:  # Slack shows the person that it did not work, and they can press again
        logger.warning("A modal could not be opened in Slack: %s", failure)
        return _refuse(502, str(failure))
    return JsonResponse(reply) if reply else HttpResponse()


def _refuse(status: int, detail: str) -> HttpResponse:
    return HttpResponse(detail, "text/plain", status)


def _card_in(value: str) -> tuple[Card, int]:
    """Reads what a button or a modal is about. Whether the person may act on it is for the action to say."""
    card_id, _, revision = value.partition(":")
    card = cards().filter(id=parse_id(card_id, "card")).first()
    if card is None or not re.fullmatch("[0-9]{1,9}", revision):
        raise NotFound("card")
    return card, int(revision)


def _errors(box: str, detail: str) -> dict[str, Any]:
    """Shows an error in the modal, which stays open with what was typed."""
    return {"response_action": "errors", "errors": {box: detail}}


@dataclass(frozen=True)
class Interaction:
    payload: Payload
    workspace: Workspace
    slack: Slack

    def answer(self) -> dict[str, Any] | None:
        payload, view = self.payload, self.payload.view
        if payload.type == "block_actions" and payload.actions and payload.actions[0].action_id in Click.Verb.values:
            self._press(payload.actions[0])
        elif payload.type == "message_action" and payload.callback_id == CORRECT:
            self._ask_for_correction()
        elif payload.type == "view_submission" and view and view.callback_id in Click.Verb.values:
            return self._take_reason(view)
        elif payload.type == "view_submission" and view and view.callback_id == CORRECT:
            return self._take_correction(view)
        return None  # Slack also reports each press of Open

    def _is_new(self, key: str) -> bool:
        """Says whether this is a request's first delivery. A refusal rolls the count back."""
        return throttle.count(f"slack:{self.workspace.id}:{key}", window=REMEMBERED_FOR)[0] == 1

    def _queue(self, key: str, verb: str, card: Card, revision: int, reason: str = "") -> None:
        if self._is_new(key):
            click = Click.objects.create(
                user=self.payload.user.id, verb=verb, card=card, revision=revision, reason=reason
            )
            jobs.enqueue(DECIDE, click.id)

    def _open(self, view: View) -> None:
        self.slack.views_open(trigger_id=self.payload.trigger_id, view=view)

    def _press(self, action: _Action) -> None:
        verb = Click.Verb(action.action_id)
        with in_tenant(self.workspace.tenant_id):
            card, revision = _card_in(action.value)
            if revision != card.revision or (verb == Click.Verb.APPROVE and not contradictions(card)):
                self._queue(self.payload.trigger_id, verb, card, revision)
                return
        is_override = verb == Click.Verb.APPROVE
        asks = "A source contradicts this card. Why approve it anyway?" if is_override else "Why is it rejected?"
        box, label = text_box("reason", asks), str(verb.label)
        self._open(modal(f"{label} the card", box, callback=verb.value, submit=label, about=action.value))

    def _take_reason(self, view: _View) -> dict[str, Any] | None:
        try:
            with in_tenant(self.workspace.tenant_id):
                card, revision = _card_in(view.private_metadata)
                permissions = CardPermissions(card, Actor.process())
                permissions.check_unerased()
                permissions.check_revision(revision)
                why = screened(parse(Reason, {"reason": view.typed("reason")}), card.scope)
                self._queue(view.id, view.callback_id, card, revision, why.reason)
        except Refusal as refusal:
            with in_tenant(self.workspace.tenant_id):
                record_refusal(refusal, actor=None, attempted=f"{view.callback_id} in Slack")
            return _errors("reason", refusal.detail)
        return None

    def _ask_for_correction(self) -> None:
        # Slack escapes these three characters in a message, and no others.
        answer = self.payload.message.text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        boxes = [
            text_box("text", "What is right?"),
            text_box("answer", "The answer that was wrong", initial=answer, optional=True),
            text_box("question", "What the agent had been asked", optional=True),
        ]
        self._open(modal(CORRECT_TITLE, *boxes, callback=CORRECT, submit="Send"))

    def _take_correction(self, view: _View) -> dict[str, Any]:
        actor = notice = None
        try:
            email = email_of(self.payload.user.id, self.workspace, self.slack)
            with in_tenant(self.workspace.tenant_id):
                actor = actor_with(email, self.workspace)
                said = parse(NewCorrection, {name: view.typed(name) for name in ("text", "answer", "question")})
                if self._is_new(view.id):
                    _, notice = receive_correction(said, actor=actor)
        except CallFailed as failure:
            return _errors("text", f"memgov could not ask Slack who you are. Send it again shortly. {failure}")
        except Refusal as refusal:
            with in_tenant(self.workspace.tenant_id):
                record_refusal(refusal, actor=actor, attempted="correct in Slack")
            return _errors("text", refusal.detail)
        thanks = plain(f"memgov has your correction. Open it to see what becomes of it. {notice or ''}".strip())
        done = modal(CORRECT_TITLE, thanks, buttons(path=f"{console_path('inbox')}?show=mine"))
        return {"response_action": "update", "view": done.to_dict()}

"""These views show the card page, and take its forms for missing evidence and for comments."""

import re
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.views.decorators.http import require_GET, require_POST

from corrections.actions.review import comment_on_card
from corrections.actions.revise import revise_card
from corrections.cards.proposals import CardEdit, Remark
from corrections.checks import conflicts
from corrections.models import Card, CardVerdict, CaseKind, State
from corrections.queries import access_card
from memgov.console.card_page import CardPage, change_stamp
from memgov.console.forms.base import Form, TextArea
from memgov.console.forms.cards import CompletionForms
from memgov.console.links import go
from memgov.console.pages import Request, attempt, page
from memgov.console.queue_place import Place
from memgov.console.wording import CHECK_RESULTS, CHECK_TITLES, assertions_in_words
from memgov.core.inputs import parse
from memgov.notify.inbox import seen
from memgov.store.queries import versions_at

PASS_BAR = "Its cases must pass, and no golden case may break."
_PUNCTUATION = re.compile(r"([\\`*_\[\]<>|#!~&@$])")


def _plain(text: object) -> str:
    """The text is put on one line, with every character escaped that Markdown would act on."""
    return _PUNCTUATION.sub(r"\\\1", " ".join(str(text).split()))


def _diff_block(page: CardPage) -> str:
    changes = page.card.current.changes
    history = versions_at((each["entry"], each["version"]) for each in changes if "entry" in each)

    def lines() -> Iterator[str]:
        for change in changes:
            old = history[change["entry"], change["version"]].text if "entry" in change else ""
            new = "" if change["action"] == "retire" else change.get("text", old)
            yield from (f"{sign} {line}" for sign, text in (("-", old), ("+", new)) for line in text.splitlines())

    body = "\n".join(lines())
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", body)))
    return f"{fence}diff\n{body}\n{fence}" if body else "It changes only the golden set."


def _case_line(case: dict[str, Any]) -> str:
    return _plain(
        f"{CaseKind(case['kind']).label}: when asked “{case['question']}” {assertions_in_words(case['assert'])}"
    )


def _checks_block(page: CardPage) -> str:
    checks = page.checks
    verdict = CardVerdict(checks.verdict).label if checks.verdict else "None yet" if checks.is_running else "None"
    lines = (
        f"- {CHECK_TITLES[each.name]}: {CHECK_RESULTS[each.result]}. {_plain(each.reason)}" for each in checks.results
    )
    return "\n".join([f"**Verdict:** {verdict}\n", *lines])


def as_markdown(page: CardPage) -> str:
    card, revision, scope = page.card, page.card.current, page.card.scope
    checked = (
        f"checked {revision.checked_at:%Y-%m-%d} by {_plain(revision.checked_by)}"
        if revision.checked_at
        else "not checked"
    )
    approved = ", ".join(map(_plain, page.approved_by)) or "nobody yet"
    cases = "".join(f"\n   - {_case_line(case)}" for case in revision.cases)
    replay = (
        f"{card.replay.verdict} ({card.replay.runner} runner). {card.replay.summary}" if card.replay else "Not run yet."
    )
    receipt = f"receipt {card.receipt_id}" if card.receipt else "no receipt yet"
    review = f"by {card.receipt.review_at:%Y-%m-%d}" if card.receipt else f"{scope.review_days} days after publication"
    fields = {
        "Correction": _plain(revision.correction) or "None given.",
        "Source and checked at": f"{_plain(revision.source) or 'None given'}; {checked}.",
        "Target scope": f"`{scope}`",
        "Conflict check": _plain(page.checks.results[1].reason),
        "Named writer": _plain(scope.named_writer),
        "Approver and pass bar": f"{scope.quorum} needed; approved by {approved}. {PASS_BAR}",
        "Replay set": replay + cases,
        "Version and receipt": f"Revision {card.revision}, {card.get_state_display().lower()}; {receipt}.",
        "Rollback and review": f"{_plain(scope.named_rollback_owner)} owns the rollback. Review {review}.",
    }
    numbered = "\n".join(f"{number}. **{name}:** {value}" for number, (name, value) in enumerate(fields.items(), 1))
    parts = ["## Correction card", _diff_block(page), _checks_block(page), numbered]
    return "\n\n".join([*parts, f"<{settings.MEMGOV_URL}{card.path}>\n"])


class CommentForm(Form):
    text = TextArea(label="Add a comment", required=True)


def _card_context(request: Request, card: Card, **bound: Any) -> dict[str, Any]:
    view = CardPage(conflicts.refresh_comparison(card), request.actor, request.GET.get("page"))
    place = Place(request, card.id)
    can_complete = card.state == State.INCOMPLETE and not card.sent_back and view.buttons["revise"].offered
    return {
        "card": card,
        "view": view,
        "completion": CompletionForms(None, card) if can_complete else None,
        "comment_form": CommentForm(),
        "place": place,
        "following": next(iter(place.following), None),
        **bound,
    }


def card_page(request: Request, card: Card, **bound: Any) -> HttpResponse:
    return page(request, "card", "Card", **_card_context(request, card, **bound))


def after_edit(request: Request, before: Card, after: Card) -> HttpResponse:
    was, now = before.current, after.current
    if was.checked_at and not now.checked_at and now.source != was.source and was.checked_by_id != request.actor.id:
        gone = f"{was.checked_by} checked the earlier source, so this one is not marked as checked."
        messages.warning(request, f"{gone} Give the date on which you checked it.")
    return go("card", after.id)


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    card = access_card(id, actor=request.actor)
    seen(card.path, actor=request.actor)
    return card_page(request, card)


@require_GET
def poll(request: Request, id: UUID) -> HttpResponse:
    """The card page polls this view. A new revision is only announced, so that nobody approves it unread."""
    card = access_card(id, actor=request.actor)
    if request.GET.get("revision") != str(card.revision):
        return page(request, "card/edited", "", is_fragment=True, card_id=id)
    if request.GET.get("stamp") == change_stamp(card):
        return HttpResponse(status=204)
    return page(request, "card/body", "", is_fragment=True, **_card_context(request, card))


@require_GET
def show_markdown(request: Request, id: UUID) -> HttpResponse:
    card = conflicts.refresh_comparison(access_card(id, actor=request.actor))
    return HttpResponse(as_markdown(CardPage(card, request.actor)), content_type="text/plain; charset=utf-8")


@require_POST
def complete(request: Request, id: UUID) -> HttpResponse:
    card = access_card(id, actor=request.actor)
    completion = CompletionForms(request.POST, card)
    if completion.is_outdated:
        edited = f"{card.current.author} edited the card while you were typing, so nothing is added yet."
        messages.warning(request, f"{edited} Look at what changed, then add yours again. It is still in the form.")
    elif completion.is_valid():
        with attempt(request, completion.evidence):
            return after_edit(request, card, revise_card(id, parse(CardEdit, completion.fields()), actor=request.actor))
    return card_page(request, card, completion=completion)


@require_POST
def comment(request: Request, id: UUID) -> HttpResponse:
    card, form = access_card(id, actor=request.actor), CommentForm(request.POST)
    if form.is_valid():
        with attempt(request, form):
            comment_on_card(id, parse(Remark, form.cleaned_data), actor=request.actor)
            return go("card", id)
    return card_page(request, card, comment_form=form)

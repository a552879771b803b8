from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse

from corrections.actions.correct import answer_with_card
from corrections.actions.propose import propose_card, refuse_board
from corrections.actions.revise import revise_card
from corrections.cards.permissions import CardPermissions
from corrections.cards.proposals import CardEdit, Proposal
from corrections.models import Revision
from corrections.queries import access_card
from corrections.queries.corrections import access_correction
from corrections.replay.coverage import draft_case
from memgov.console.forms.cards import CardForms
from memgov.console.links import go
from memgov.console.pages import Request, attempt, go_to_card, page
from memgov.core.inputs import parse
from memgov.gateway.visibility import access_entry, access_scope
from memgov.store.models import Level
from memgov.store.queries import readable_scopes


def write(request: Request) -> HttpResponse:
    actor, changes = request.actor, []
    if "entry" in request.GET:
        entry = access_entry(request.GET["entry"], actor=actor)
        scope, changes = entry.scope, [{"action": "replace", "entry": str(entry.id)}]
    elif "scope" in request.GET:
        scope = access_scope(request.GET["scope"], actor=actor)
    else:
        scopes = readable_scopes(actor).exclude(level__in=[Level.USER, Level.BOARD]).order_by("-level", "name")
        return page(request, "choose_scope", "Write a card", scopes=scopes, own=f"user/{actor.principal.handle}")

    refuse_board(scope)
    # The golden-set page starts a card from the cases to retire, or from an entry that no case covers.
    cover = access_entry(request.GET["cover"], actor=actor) if "cover" in request.GET else None
    cases = [draft] if cover and (draft := draft_case(cover)) else []
    said = access_correction(request.GET["correction"], actor=actor) if "correction" in request.GET else None
    blank = Revision(number=0, changes=changes, cases=cases, retire_cases=request.GET.getlist("retire"))
    forms = CardForms(request.POST or None, scope, blank, cases_only="cases" in request.GET, actor=actor)
    if forms.is_valid():
        with attempt(request, forms.evidence):
            proposed = propose_card(parse(Proposal, {"scope": scope.address, **forms.fields()}), actor=actor)
            if "correction" in request.GET:
                answer_with_card(request.GET["correction"], proposed.card, actor=actor)
            if proposed.notice:
                messages.warning(request, proposed.notice)
            return go_to_card(request, proposed.card)
    return page(request, "card_editor", f"Write a card for {scope}", forms=forms, scope=scope, said=said)


def edit(request: Request, id: UUID) -> HttpResponse:
    card = access_card(id, actor=request.actor)
    permissions = CardPermissions(card, request.actor)
    permissions.check_revise()
    # The rows of a posted form belong to the revision that it was drawn from, which may no longer be current.
    drawn_from = {str(each.number): each for each in card.revisions.all()} if request.POST else {}
    revision = drawn_from.get(request.POST.get("revision", ""), card.current)
    forms = CardForms(request.POST or None, card.scope, revision, actor=request.actor)
    if forms.is_valid():
        with attempt(request, forms.evidence):
            fields = {**forms.fields(), "revision": forms.evidence.cleaned_data["revision"]}
            revise_card(id, parse(CardEdit, fields), actor=request.actor)
            return go("card", id)
    risks_bar = permissions.is_approver and card.barred and request.actor.id not in card.barred
    return page(request, "card_editor", "Edit the card", forms=forms, scope=card.scope, card=card, risks_bar=risks_bar)

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse

from corrections.actions.correct import answer_with_card
from corrections.actions.propose import propose_card, refuse_board
from corrections.actions.revise import revise_card
from corrections.cards.permissions import CardPermissions
from corrections.cards.proposals import CardEdit, Proposal
from corrections.models import UNDECIDED, Revision
from corrections.queries import access_card, golden_set
from corrections.queries.corrections import access_correction
from corrections.queries.subjects import about_a_subject
from corrections.replay.coverage import draft_case
from memgov.console.card_history import closed_by, edits_since, was_in_scope
from memgov.console.forms.cards import CardForms
from memgov.console.merging import Merge
from memgov.console.pages import Request, attempt, first_or_not_found, go_to_card, page
from memgov.console.screens.card import after_edit
from memgov.core.inputs import parse, parse_id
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
    # The golden-set page starts a card from cases to retire or edit, or from an entry that no case covers.
    cover = access_entry(request.GET["cover"], actor=actor) if "cover" in request.GET else None
    cases = [draft] if cover and (draft := draft_case(cover)) else []
    retire = request.GET.getlist("retire")
    if "case" in request.GET:  # the copy of one about a subject would no longer be tied to them
        cases_there = scope.cases.filter(erased_at=None) if request.POST else golden_set([scope])
        editable = cases_there.exclude(receipt__card__in=about_a_subject().values("card"))
        case = first_or_not_found(editable.filter(id=parse_id(request.GET["case"], "case")), "case")
        cases, retire = [case.draft], [str(case.id)]
    said = access_correction(request.GET["correction"], actor=actor) if "correction" in request.GET else None
    blank = Revision(number=0, changes=changes, cases=cases, retire_cases=retire)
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
    card, actor = access_card(id, actor=request.actor), request.actor
    permissions = CardPermissions(card, actor)
    if not request.POST or card.state in UNDECIDED:  # one that was closed meanwhile is refused below, on the form
        permissions.check_revise()
    # The rows of a posted form belong to the revision that it was drawn from, which may no longer be current.
    drawn_from = {str(each.number): each for each in card.revisions.all()} if request.POST else {}
    revision = drawn_from.get(request.POST.get("revision", ""), card.current)
    forms = CardForms(request.POST or None, card.scope, revision, actor=actor)
    if not request.POST:
        forms.evidence.initial["retire_cases"] += request.GET.getlist("retire")
    is_behind, merge = revision.number != card.revision, None
    if forms.is_valid():
        fields = forms.fields() | {"revision": forms.evidence.cleaned_data["revision"]}
        if is_behind:
            merge = Merge(revision, fields, card.current)
            fields = merge.fields | {"revision": card.revision}
        # Somebody else's edit is shown first, and the next save keeps it.
        if not is_behind or request.POST.get("seen") == str(card.revision):
            with attempt(request, forms.evidence):
                return after_edit(request, card, revise_card(id, parse(CardEdit, fields), actor=actor))
    context: dict[str, Any] = {
        "card": card,
        "closed_by": closed_by(card),
        "is_closed": card.state not in UNDECIDED,
        "edits": edits_since(revision, card, actor) if is_behind and was_in_scope(revision, card) else None,
        "is_behind": is_behind,
        "clashes": merge.clashes if merge else [],
        "risks_bar": permissions.is_approver and card.barred and actor.id not in card.barred,
    }
    return page(request, "card_editor", "Edit the card", forms=forms, scope=card.scope, **context)

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from corrections.queries import shows_text, visible_cards, visible_receipts
from corrections.standing import Standing
from memgov.console.card_page import CHANGES_PER_PAGE, rollback_button
from memgov.console.diffs import diff, live_content
from memgov.console.pages import Request, page
from memgov.core.errors import NotFound
from memgov.gateway.readers import may_trace
from memgov.store.queries import hidden_fields, versions_at
from memgov.tenancy.models import Principal


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    actor = request.actor
    receipt = visible_receipts(actor).filter(id=id).first()
    if receipt is None:
        raise NotFound("receipt")
    card = receipt.card
    readable = shows_text(receipt, actor=actor)
    versions = Paginator(receipt.versions, CHANGES_PER_PAGE).get_page(request.GET.get("page"))
    history = versions_at((each["entry"], each[side]) for each in versions for side in ("before", "after") if readable)
    hidden = hidden_fields(receipt.scope, actor)
    diffs = [
        (
            each,
            diff(
                *(live_content(history.get((each["entry"], each[side]))) for side in ("before", "after")), hidden=hidden
            ),
        )
        for each in versions
    ]
    return page(
        request,
        "receipt",
        "Rollback receipt" if receipt.reverts_id else "Receipt",
        receipt=receipt,
        card=card,
        sees_card=visible_cards(actor).filter(id=card.id).exists(),
        readable=readable,
        may_trace=may_trace(receipt.scope, actor=actor),
        approvers=Principal.objects.filter(handle__in=receipt.approvers).order_by("handle"),
        versions=versions,
        diffs=diffs,
        reverted_by=getattr(receipt, "reverted_by", None),
        rollback=rollback_button(Standing(card, actor)) if card.receipt_id == receipt.id else None,
    )

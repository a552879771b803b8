from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from corrections.cards.permissions import CardPermissions
from corrections.queries import override_of, shows_text, visible_cards, visible_receipts
from corrections.queries.sources import readable_sources
from memgov.console.card_page import CHANGES_PER_PAGE, rollback_button
from memgov.console.claims import claims_of
from memgov.console.pages import Request, first_or_not_found, page
from memgov.console.receipt_diffs import editions_named_by, receipt_diffs
from memgov.gateway.readers import may_trace
from memgov.tenancy.models import Principal


@require_GET
def show(request: Request, id: UUID) -> HttpResponse:
    actor = request.actor
    receipt = first_or_not_found(visible_receipts(actor).filter(id=id), "receipt")
    card = receipt.card
    readable = shows_text(receipt, actor=actor)
    versions = Paginator(receipt.versions, CHANGES_PER_PAGE).get_page(request.GET.get("page"))
    return page(
        request,
        "receipt",
        "Rollback receipt" if receipt.undoes_id else "Receipt",
        receipt=receipt,
        card=card,
        sees_card=visible_cards(actor).filter(id=card.id).exists(),
        readable=readable,
        may_trace=may_trace(receipt.scope, actor=actor),
        approvers=Principal.objects.filter(handle__in=receipt.approvers).order_by("handle"),
        claims=claims_of(receipt.revision, actor) if readable and receipt.checks else [],
        editions=editions_named_by(receipt),
        readable_sources=readable_sources(actor).values_list("id", flat=True),
        override=override_of(receipt) if readable else "",
        versions=versions,
        diffs=receipt_diffs(receipt, versions, actor=actor),
        reverted_by=getattr(receipt, "reverted_by", None),
        rollback=rollback_button(CardPermissions(card, actor)) if card.receipt_id == receipt.id else None,
    )

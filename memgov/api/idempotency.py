import json
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from corrections.cards.withholding import Withheld
from corrections.queries import cards
from corrections.queries.subjects import lacking_basis
from memgov.api.models import KeptReply
from memgov.core.errors import Conflict, Invalid
from memgov.gateway.visibility import access_scope
from memgov.store.models import Entry
from memgov.store.models.scope import GOVERNED
from memgov.store.subjects import has_basis
from memgov.tenancy.actor import Actor

KEPT_FOR = timedelta(hours=24)
MAX_KEY_CHARS = 255
_ID = re.compile("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def _hashed(*parts: Any) -> str:
    return salted_hmac("idempotency", json.dumps(parts, sort_keys=True), algorithm="sha256").hexdigest()


def once(request: HttpRequest, body: Any, actor: Actor, respond: Callable[[], HttpResponse]) -> HttpResponse:
    """Answers a repeated write with its first reply.

    The key's row is written in the write's own transaction. So a repeat sent at the same moment waits on the unique
    index, and a write that is refused leaves its key unused.
    """
    key = request.headers.get("Idempotency-Key")
    if key is None:
        return respond()
    if not 1 <= len(key) <= MAX_KEY_CHARS:
        raise Invalid.field("Idempotency-Key", f"Must have 1 to {MAX_KEY_CHARS} characters.")
    fingerprint = _hashed(request.method, request.get_full_path(), body, actor.mode, *filter(None, [actor.project]))
    kept, is_first = KeptReply.objects.get_or_create(
        principal=actor.principal, key=_hashed(key, str(actor.user_id)), defaults={"request": fingerprint}
    )
    if is_first:
        response = respond()
        kept.status, kept.body = response.status_code, response.content.decode()
        kept.ids = list(set(_ID.findall(kept.body)))
        kept.save()
        return response
    if kept.request != fingerprint:
        raise Invalid("idempotency_key_reused", "That Idempotency-Key was used for another request. Use a new one.")
    _check_still_allowed(kept.body, actor)
    headers = {"Idempotent-Replayed": "true"}
    return HttpResponse(kept.body, status=kept.status, content_type="application/json; charset=utf-8", headers=headers)


def _check_still_allowed(body: str, actor: Actor) -> None:
    """Refuses to repeat a kept reply whose memory text the caller has since lost the right to see."""
    if not body:
        raise Conflict("erased", "That write was made. What it wrote has since been erased.")
    reply = json.loads(body)
    reply = reply.get("summary") if isinstance(reply.get("summary"), dict) else reply
    if "target_type" in reply:  # an event of the log holds none
        return
    about = reply.get("entry", reply.get("card")) if reply.get("status") in ("live", "pending") else reply
    about = (reply["card"] if "refused" in reply else None) or about  # an import's
    address = about.get("scope")
    if address and not (actor.is_admin and address.startswith(GOVERNED)):  # admins roll back what they do not read
        access_scope(address, actor=actor)
    is_barred = Entry.objects.filter(~has_basis(), id=about.get("id")).exists()
    if is_barred or lacking_basis().filter(card=about.get("id")).exists():
        raise Conflict(
            "basis_withdrawn", "That write was made. Its basis is no longer in force, so the reply is withheld."
        )
    withheld = Withheld.from_actor(actor)
    if about.get("id") in withheld.entries or any(map(withheld.has_card, cards().filter(id=about.get("id")))):
        raise Conflict("quarantined", "That write was made. Its entry is now in quarantine, so the reply is withheld.")


def forget_old_replies() -> None:
    KeptReply.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()

from datetime import datetime
from typing import Annotated, Any

from django.db import transaction
from django.utils import timezone
from pydantic import AfterValidator, Field

from audit.actions import record
from corrections.actions.write import Written, write_entry
from corrections.cards.proposals import Evidence
from corrections.upkeep.edits import require_owner
from memgov.core.errors import Conflict, NotFound
from memgov.core.inputs import Day, Id, parse
from memgov.gateway.visibility import access_entry, access_scope
from memgov.notify.inbox import clear_notices
from memgov.store.actions.scopes import lock_scope
from memgov.store.content import Add, Key, Naming, Tag, Text
from memgov.store.kinds import RECORDS, Kind
from memgov.store.models import Scope
from memgov.store.queries import Subjects, visible_to
from memgov.tenancy.actor import Actor

PASS_DUE = "pass-due:"


def _curated(kind: Kind) -> Kind:
    if kind in RECORDS:
        raise ValueError("Must be fact, preference, reminder, rule, identity or skill")
    return kind


class Episode(Naming):
    text: Text
    tags: list[Tag] = Field([], max_length=50)
    day: Day | None = None
    corrects: Id | None = None


class Promotion(Evidence):
    scope: str | None = None
    text: Text | None = None
    kind: Annotated[Kind, AfterValidator(_curated)] = Kind.FACT
    key: Key | None = None

    def evidence_from(self, source: str, scope: Scope) -> Evidence:
        """Returns the evidence with `source` as its default, except for a card, where an agent's note is none."""
        return self.evidence().model_copy(update={"source": self.source or (None if scope.is_governed else source)})


def add_episode(scope: Scope, episode: Episode, *, actor: Actor) -> Written:
    fields = {name: getattr(episode, name) for name in Episode.model_fields}
    if episode.corrects and not episode.subject:
        corrected = scope.entries.filter(visible_to(actor, Subjects.ANY), id=episode.corrects)
        fields |= corrected.values("subject", "purpose").first() or {}
    return write_entry(scope, parse(Add, {"action": "add", "kind": Kind.EPISODE, **fields}), Evidence(), actor=actor)


def promote_episode(entry_id: str, promotion: Promotion, *, actor: Actor) -> Written:
    """Writes a new entry that is derived from the episode, and is still served once the episode goes cold."""
    episode = access_entry(entry_id, actor=actor)
    if episode.kind != Kind.EPISODE or episode.retired:
        raise NotFound("episode")
    if episode.quarantined_at:
        raise Conflict("quarantined", f"Entry {episode.id} is in quarantine. Release it first.")
    if episode.corrected_by and promotion.text is None:
        raise Conflict(
            "corrected", f"Entry {episode.corrected_by} corrects that episode. Promote it, or give the text."
        )
    scope = episode.scope if promotion.scope is None else access_scope(promotion.scope, actor=actor)
    content: dict[str, Any] = {"text": promotion.text or episode.text, "kind": promotion.kind, "key": promotion.key}
    content |= {"subject": episode.subject, "purpose": episode.purpose}
    if scope.id == episode.scope_id:
        content |= {"tags": episode.tags, "audience": episode.audience}
    change = parse(Add, {"action": "add", "derived_from": [str(episode.id)], **content})
    return write_entry(scope, change, promotion.evidence_from(f"The journal, {episode.day}", scope), actor=actor)


@transaction.atomic
def finish_pass(scope: Scope, *, until: datetime, actor: Actor) -> Scope:
    """Ends a maintenance pass. `until` is when the owner was shown the journal, and the next pass starts there."""
    scope = lock_scope(scope.id)
    require_owner(scope, actor)
    until = min(until, timezone.now())
    if scope.passed_until is None or until > scope.passed_until:
        scope.passed_until, scope.pass_told_at = until, None
        scope.save(update_fields=["passed_until", "pass_told_at"])
        record("pass.finished", scope, actor=actor, scope_id=scope.id, until=until)
        clear_notices(scope.pass_path, topic_prefix=PASS_DUE)
    return scope

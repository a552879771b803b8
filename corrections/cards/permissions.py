"""Checks what an actor may do to a card now. Actions raise these refusals, and screens show them as reasons."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from corrections.models import UNDECIDED, Card, State
from corrections.models.card import ON_TRIAL, REPLY
from corrections.queries.quorum import Quorum
from memgov.core.errors import Conflict, Forbidden, Refusal
from memgov.store.models import Requirement
from memgov.store.queries import scopes_approved_by, scopes_on_call_for, scopes_rolled_back_by, scopes_written_by
from memgov.tenancy.actor import Actor


@dataclass(frozen=True)
class CardPermissions:
    card: Card
    actor: Actor

    @cached_property
    def is_proposer(self) -> bool:
        return self.actor.id in (self.card.proposer_id, self.card.proposed_for_id)

    @cached_property
    def is_approver(self) -> bool:
        return scopes_approved_by(self.actor).filter(id=self.card.scope_id).exists()

    @cached_property
    def is_writer(self) -> bool:
        return scopes_written_by(self.actor).filter(id=self.card.scope_id).exists()

    @cached_property
    def is_on_call(self) -> bool:
        return scopes_on_call_for(self.actor).filter(id=self.card.scope_id).exists()

    @cached_property
    def stands_in_for(self) -> list[UUID]:
        return sorted(self.actor.duties - self.actor.identities)

    def check_revise(self) -> None:
        if not (self.is_proposer or self.is_approver or self.is_on_call):
            raise Forbidden("not_proposer_or_approver", "A card is edited by its proposer or one of its approvers.")
        self._require_state("edited", *UNDECIDED)

    def check_approve(self) -> None:
        self._require_approver("approve")
        if self.actor.id in self.card.barred:
            raise Forbidden(
                "own_card",
                "You proposed this card, had it proposed for you, changed its text or removed a case, "
                "so another approver must approve it.",
            )
        if self.stands_in_for and not Quorum(self.card).places_open_to(self.actor.id, self.stands_in_for):
            raise Forbidden("own_card", "The person whom you stand in for could not approve this card, so nor can you.")
        if not self.card.confirm_by:
            self._require_complete()
            self._require_state("approved", State.OPEN)

    def check_urgent(self) -> None:
        if self.actor.is_agent:
            self._require_approver("approve")
        if not self.is_on_call:
            raise Forbidden("not_on_call", f"Only someone on call for {self.card.scope} can publish a card as urgent.")
        self._require_complete()
        self._require_state("published as urgent", State.OPEN, State.READY)

    def check_trial(self) -> None:
        self._require_approver("try")
        self._require_state("tried", *ON_TRIAL)

    def _require_complete(self) -> None:
        if self.card.state == State.INCOMPLETE:
            raise Conflict("card_incomplete", f"The card still needs {needs(self.card.missing)}.")

    def check_reject(self) -> None:
        self._require_approver("reject")
        self._require_state("rejected", *UNDECIDED)

    def check_send_back(self) -> None:
        self._require_approver("send back")
        self._require_state("sent back", *UNDECIDED)

    def check_claim(self) -> None:
        self._require_approver("claim")
        self._require_state("claimed", *UNDECIDED)

    def check_withdraw(self) -> None:
        if not self.is_proposer:
            raise Forbidden("not_proposer", "A card is withdrawn by its proposer. An approver can reject it.")
        self._require_state("withdrawn", *UNDECIDED)

    def check_replay(self) -> None:
        if not (self.is_proposer or self.is_approver or self.is_writer or self.is_on_call):
            raise Forbidden("not_proposer_or_approver", "Its proposer, approvers and writer can replay a card.")
        self._require_state("replayed again", State.FAILED)

    def check_publish(self) -> None:
        if not self.is_writer:
            writer = self.card.scope.named_writer.handle
            raise Forbidden("not_writer", f"Only the scope's named writer, {writer}, publishes its cards.")
        self._require_state("published", State.READY)

    def check_rollback(self) -> None:
        is_urgent = self.card.confirm_by and self.is_on_call  # whoever may publish alone may take that back
        if not (is_urgent or scopes_rolled_back_by(self.actor).filter(id=self.card.scope_id).exists()):
            raise Forbidden("not_rollback_owner", "The scope's rollback owner, its approvers and admins can roll back.")
        self._require_state("rolled back", State.PUBLISHED)

    def check_reopen(self) -> None:
        if not (self.actor.is_person and (self.is_proposer or self.is_approver)):
            raise Forbidden("people_reopen", "A card is reopened by a person: its proposer or one of its approvers.")
        self.check_unerased()
        self._require_state("reopened", State.REJECTED, State.WITHDRAWN, State.ROLLED_BACK)

    def check_unerased(self) -> None:
        if self.card.erased_at:
            raise Conflict("erased", "This card has been erased. Propose a new one.")

    def check_revision(self, revision: int | None) -> None:
        """Refuses unless `revision`, the one that the actor saw, is the current one. None means whichever is."""
        if revision not in (None, now := self.card.revision):
            raise Conflict(
                "revision_conflict",
                f"The card is at revision {now}, not {revision}: {self.card.current.author} "
                f"{'edited it last' if now > 1 else 'wrote it'}. Look at it again, then retry.",
                revision=now,
            )

    def _require_approver(self, verb: str) -> None:
        if self.actor.is_agent:
            raise Forbidden("agents_never_approve", f"Agents never {verb} cards. The scope's approvers decide.")
        if not self.is_approver:
            raise Forbidden("not_approver", f"Only the approvers of {self.card.scope} can {verb} its cards.")

    def _require_state(self, done: str, *states: State) -> None:
        state = self.card.state
        if state not in states:
            allowed = "undecided" if states == UNDECIDED else " or ".join(states).replace("_", " ")
            raise Conflict(
                "wrong_state",
                f"The card is {state.replace('_', ' ')}, and only one that is {allowed} can be {done}.",
                state=state,
            )


def needs(names: list[str]) -> str:
    return ", ".join("an edit from its proposer" if name == REPLY else str(Requirement(name).label) for name in names)


def refusal_of(check: Callable[[], object]) -> Refusal | None:
    try:
        check()
    except Refusal as refusal:
        return refusal
    return None

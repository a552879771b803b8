"""Tells people about cards. A notice holds no memory text: it names the scope and links to the card."""

from django.db.models import Exists, OuterRef, Q, TextField, Value
from django.db.models.functions import Cast, Concat
from django.utils import formats, timezone

from corrections.models import Card, State
from corrections.queries import waiting_for
from corrections.queries.quorum import Quorum
from memgov.core.links import console_path
from memgov.notify.inbox import clear_notices, notices_of, send_notice, unread
from memgov.notify.webhooks import send_webhook
from memgov.store.queries import approving_people
from memgov.tenancy.actor import Actor
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import compliance_officers, expand_teams, tenant_zone, with_stand_ins

_TOPIC = "state:"
_PHRASES = {
    State.INCOMPLETE: "is incomplete",
    State.OPEN: "is waiting for your approval",
    State.READY: "has passed, and is waiting for you to publish it",
    State.FAILED: "failed its replay",
    State.STALE: "is stale, because an entry that it changes has changed",
    State.PUBLISHED: "was published",
    State.REJECTED: "was rejected",
    State.ROLLED_BACK: "was rolled back",
}


def _proposers(card: Card) -> list[Principal]:
    """Returns the people behind the proposal who can open the card."""
    people = [each for each in (card.proposer, card.proposed_for) if each and each.kind == Principal.Kind.PERSON]
    scope = card.scope
    readers = [*scope.readers, *scope.approvers, scope.named_writer, scope.named_rollback_owner] if people else []
    return (
        list(expand_teams(each.id for each in readers).filter(id__in=[person.id for person in people]))
        if people
        else []
    )


def _approved_it(card: Card) -> set[Principal]:
    return {approval.approver for approval in card.current.approvals.select_related("approver")}


def concerned(card: Card) -> list[Principal]:
    """Returns the people who should hear of the card's present state."""
    match card.state:
        case State.INCOMPLETE | State.STALE if card.sent_back:
            return _proposers(card) or approving_people(card.scope)  # an agent reads no inbox
        case State.INCOMPLETE:
            return with_stand_ins(approving_people(card.scope))
        case State.OPEN:
            return Quorum(card).waits_for
        case State.READY if not card.publish_asked_by:
            return with_stand_ins(expand_teams([card.scope.named_writer.id]))
        case State.FAILED | State.STALE | State.ROLLED_BACK:
            return [*_proposers(card), *(_approved_it(card) or approving_people(card.scope))]
        case State.PUBLISHED | State.REJECTED:
            return _proposers(card)
    return []


def _sentence(card: Card) -> str:
    says = "was sent back for an edit" if card.awaits_reply else _PHRASES[State(card.state)]
    return f"A card in {card.scope} {says}."


def card_moved(card: Card, *, actor: Actor | None) -> None:
    clear_notices(card.path, topic_prefix=_TOPIC)
    if people := [person for person in concerned(card) if not actor or person.id != actor.id]:
        send_notice(people, _sentence(card), topic=f"{_TOPIC}{card.id}", path=card.path)
    if card.state in (State.PUBLISHED, State.REJECTED):
        _tell_speakers(card, but={*people, *([actor.principal] if actor else ())})
    send_webhook(f"card.{card.state}", card=str(card.id), scope=card.scope.address, revision=card.revision)


def answered(card: Card, *, actor: Actor) -> None:
    """Stops asking someone who has approved the card, though it may still wait for others."""
    unread(actor).filter(topic=f"{_TOPIC}{card.id}", message__endswith=f"{_PHRASES[State.OPEN]}.").delete()


def drop_outdated(actor: Actor) -> None:
    """Deletes the person's notices, read or not, that say of a card what is no longer so or has been said again."""
    mine = notices_of(actor).filter(topic__startswith=_TOPIC)
    topic = Concat(Value(_TOPIC), Cast("id", TextField()), output_field=TextField())
    outdated = Q(Exists(mine.filter(topic=OuterRef("topic"), created_at__gt=OuterRef("created_at"))))
    for state in (State.INCOMPLETE, State.OPEN, State.READY, State.STALE):
        cards = Card.objects.all() if state == State.STALE else waiting_for(actor)
        still_so = cards.filter(state=state).values(topic=topic)
        outdated |= Q(message__endswith=f"{_PHRASES[state]}.") & ~Q(topic__in=still_so)
    mine.filter(outdated).delete()


def tell_again(card: Card) -> None:
    """Tells whoever a card waits on, after that has changed and its state has not."""
    if people := concerned(card):
        send_notice(people, _sentence(card), topic=f"{_TOPIC}{card.id}", path=card.path)


def _tell_speakers(card: Card, *, but: set[Principal]) -> None:
    """Tells those whose corrections asked for the card. They may not read it, so the link is to their corrections."""
    speakers = {each.speaker for each in card.corrections.select_related("sender", "user")} - but
    message = f"The card for a correction of yours {_PHRASES[State(card.state)]}."
    send_notice(speakers, message, topic=f"corrected:{card.id}", path=f"{console_path('inbox')}?show=mine")


def partly_rolled_back(card: Card, *, actor: Actor) -> None:
    people = {*_proposers(card), *_approved_it(card)} - {actor.principal}
    send_notice(people, f"A card in {card.scope} was rolled back in part.", topic=f"{_TOPIC}{card.id}", path=card.path)
    send_webhook("card.partly_rolled_back", card=str(card.id), scope=card.scope.address, revision=card.revision)


def tell_everyone(card: Card, event: str, message: str) -> None:
    """Tells all the scope's people, and compliance, what has become of an urgent card."""
    scope = card.scope
    named = [*scope.approvers, *scope.on_call, *scope.readers, scope.named_writer, scope.named_rollback_owner]
    people = {*with_stand_ins(expand_teams(each.id for each in named)), *compliance_officers()}
    due = card.confirm_by and formats.date_format(timezone.localtime(card.confirm_by, tenant_zone()), "j M Y, H:i T")
    message += f" It is rolled back unless its approvers confirm it by {due}." if due else ""
    clear_notices(card.path, topic_prefix="urgent:")
    send_notice(people, message, topic=f"urgent:{event}:{card.receipt_id}", path=card.path, urgent=event != "confirmed")
    send_webhook(f"card.{event}", card=str(card.id), scope=scope.address, revision=card.revision)


def remind(card: Card, days: int) -> None:
    clear_notices(card.path, topic_prefix=_TOPIC)
    send_notice(
        concerned(card), f"Reminder, after {days} days: {_sentence(card)}", topic=f"{_TOPIC}{card.id}", path=card.path
    )


def commented(card: Card, *, actor: Actor) -> None:
    commenters = [comment.author for comment in card.comments.select_related("author")]
    people = {*_proposers(card), *commenters, *([card.claimant] if card.claimant else approving_people(card.scope))}
    message = f"{actor.principal} commented on a card in {card.scope}."
    send_notice(people - {actor.principal}, message, topic=f"comment:{card.id}", path=card.path)
    send_webhook("card.commented", card=str(card.id), scope=card.scope.address, revision=card.revision)

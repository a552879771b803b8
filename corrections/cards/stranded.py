"""Tells admins of cards that nobody can move on, and takes each notice away once its cause has gone."""

from corrections.models import UNDECIDED, Card, State
from corrections.queries.leavers import cards_by_scope, duties_of
from corrections.queries.quorum import Quorum
from memgov.core.links import console_path
from memgov.notify.inbox import send_notice
from memgov.notify.models import Notice
from memgov.store.models import Level, Scope
from memgov.tenancy.models import Principal
from memgov.tenancy.queries import admins, expand_teams

Kind = Principal.Kind
_SHORTAGE, _NO_WRITER, _LEAVER = "too-few-approvers:", "no-writer:", "leaver:"


def report_shortage(scope: Scope) -> None:
    message = (
        f"A card in {scope} has fewer people who may approve it than the quorum of {scope.quorum}"
        f"{', one from each team' * scope.each_team}. Add an approver to that scope, or lower its quorum."
    )
    send_notice(admins(), message, topic=f"{_SHORTAGE}{scope.id}", path=console_path("scope", scope.id), urgent=True)


def report_leaver(leaver: Principal) -> None:
    message = f"{leaver.handle} is deactivated. Hand on the scopes, agents and cards that they answered for."
    send_notice(
        admins(), message, topic=f"{_LEAVER}{leaver.id}", path=console_path("principal", leaver.id), urgent=True
    )


def report_if_unattended(card: Card) -> None:
    """Tells admins if the card waits on a writer, or an agent's owner, who has left."""
    scope = card.scope
    waits_for_owner = scope.level == Level.AGENT and card.state in (State.INCOMPLETE, State.OPEN)
    if not (waits_for_owner or (card.state == State.READY and not card.publish_asked_by_id)):
        return
    writer = scope.named_writer
    if writer.kind == Kind.PERSON and not writer.is_active:
        report_leaver(writer)
    elif _is_empty_team(writer):
        message = f"A card in {scope} is ready, and nobody is left in {writer} to publish it. Name another writer."
        path = console_path("scope", scope.id)
        send_notice(admins(), message, topic=f"{_NO_WRITER}{scope.id}", path=path, urgent=True)


def _is_empty_team(writer: Principal) -> bool:
    return writer.kind == Kind.TEAM and not expand_teams([writer.id]).filter(kind=Kind.PERSON).exists()


def clear_settled(scope: Scope) -> None:
    """Takes away the notices about a scope whose cards can all move again."""
    paths = ["", console_path("scope", scope.id)]  # the first release's had no link
    unread = Notice.objects.filter(read_at=None, path__in=paths)
    shortage, no_writer = f"{_SHORTAGE}{scope.id}", f"{_NO_WRITER}{scope.id}"
    topics = set(unread.filter(topic__in=[shortage, no_writer]).values_list("topic", flat=True))
    waiting = scope.cards.filter(state__in=UNDECIDED)
    if shortage in topics and not any(Quorum(card).shortage for card in waiting):
        unread.filter(topic=shortage).delete()
    if no_writer in topics and not (_is_empty_team(scope.named_writer) and waiting.exists()):
        unread.filter(topic=no_writer).delete()


def clear_settled_leavers() -> None:
    """Takes away the notices about leavers who are back, or on whom nothing waits, however that came about."""
    unread = Notice.objects.filter(read_at=None, topic__startswith=_LEAVER)
    ids = {topic.removeprefix(_LEAVER) for topic in unread.values_list("topic", flat=True)}
    for leaver in Principal.objects.filter(id__in=ids):
        if leaver.is_active or not (duties_of(leaver) or cards_by_scope(leaver)):
            unread.filter(topic=f"{_LEAVER}{leaver.id}").delete()

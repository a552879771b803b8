"""A session answers only to the agent, user, use case and subject that it was started for."""

from typing import Annotated
from uuid import UUID

from django.db.models import Q, QuerySet
from pydantic import Field

from memgov.core.errors import Forbidden, Gone, NotFound
from memgov.core.inputs import Input, NotBlank, parse_id
from memgov.core.locks import lock
from memgov.store.content import SubjectRef
from memgov.store.models import Session
from memgov.tenancy.actor import Actor

UseCase = Annotated[str, Field(max_length=200), NotBlank]


class Binding(Input):
    """A binding states what the caller believes the session is for. Whatever it names must match."""

    use_case: UseCase | None = None
    subject: SubjectRef | None = None


ANY = Binding()


def own_sessions(actor: Actor) -> QuerySet[Session]:
    return Session.objects.filter(agent=actor.id, user=actor.user).select_related("agent", "user", "subject")


def access_session(session_id: str | UUID, binding: Binding = ANY, *, locked: bool = False, actor: Actor) -> Session:
    """Returns the actor's session, provided that it has not ended. Take its lock last, after any scope's."""
    wanted = parse_id(session_id, "session")
    session = own_sessions(actor).filter(id=wanted).first()
    if session and locked:
        session = lock(own_sessions(actor), [wanted]).get(wanted)
    if session is None:
        raise NotFound("session")
    bound = {"use_case": session.use_case, "subject": session.subject and session.subject.ref}
    for name, value in bound.items():
        if getattr(binding, name) not in (None, value):
            words = name.replace("_", " ")
            raise Forbidden("session_mismatch", f"That session was started for another {words}. Start a new one.")
    if session.status == "ended":
        raise Gone("session_ended", "That session has ended, and its state is gone. Start a new one.")
    return session


def overseen_by(actor: Actor) -> QuerySet[Session]:
    """Returns a person's own sessions, those run for them and those of their agents. An admin gets all."""
    sessions = Session.objects.select_related("agent", "user", "subject")
    return (
        sessions if actor.is_admin else sessions.filter(Q(agent=actor.id) | Q(user=actor.id) | Q(agent__owner=actor.id))
    )


def shows_state(session: Session, *, actor: Actor) -> bool:
    """Says whether the actor may see a session's values. Those worked out for a user are not for the agent's owner."""
    return session.subject_id is None and actor.id == (session.user_id or session.agent.owner_id or session.agent_id)

"""Defines the two clients, which share one table of operations."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Generic, ParamSpec, Self, overload

from memgov_client.calls import Steps, T
from memgov_client.routes import agents, boards, cards, documents, entries, reads, sessions, sources
from memgov_client.transport import Awaiting, Blocking

P = ParamSpec("P")


class Method(Generic[P, T]):
    """Makes an operation a plain method of `Client` and a coroutine method of `AsyncClient`, with its signature."""

    def __init__(self, operation: Callable[P, Steps[T]]) -> None:
        self.operation, self.__doc__ = operation, operation.__doc__

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self

        def block(*args: P.args, **kwargs: P.kwargs) -> Any:
            return client.run(self.operation(*args, **kwargs))

        async def wait(*args: P.args, **kwargs: P.kwargs) -> Any:
            return await client.run(self.operation(*args, **kwargs))

        return wraps(self.operation)(block if isinstance(client, Blocking) else wait)


class Operations:
    me = Method(agents.me)
    report_run = Method(agents.report_run)
    list_runs = Method(agents.list_runs)

    context = Method(reads.context)
    recall = Method(reads.recall)

    remember = Method(entries.remember)
    update = Method(entries.update)
    forget = Method(entries.forget)
    get_entry = Method(entries.get_entry)
    list_entries = Method(entries.list_entries)
    list_versions = Method(entries.list_versions)
    flag_wrong = Method(entries.flag_wrong)

    correct = Method(cards.correct)
    get_correction = Method(cards.get_correction)
    list_corrections = Method(cards.list_corrections)
    propose = Method(cards.propose)
    card_status = Method(cards.card_status)
    list_cards = Method(cards.list_cards)
    feedback = Method(cards.feedback)
    bisect = Method(cards.bisect)
    get_bisection = Method(cards.get_bisection)

    add_source = Method(sources.add_source)
    add_edition = Method(sources.add_edition)
    get_source = Method(sources.get_source)
    list_sources = Method(sources.list_sources)
    retire_source = Method(sources.retire_source)
    list_findings = Method(sources.list_findings)
    draft_card = Method(sources.draft_card)
    check_text = Method(sources.check_text)

    journal = Method(documents.journal)
    list_episodes = Method(documents.list_episodes)
    put_handoff = Method(documents.put_handoff)
    get_handoff = Method(documents.get_handoff)
    put_file = Method(documents.put_file)
    get_file = Method(documents.get_file)
    list_files = Method(documents.list_files)

    start_session = Method(sessions.start_session)
    get_session = Method(sessions.get_session)
    set_state = Method(sessions.set_state)
    remove_state = Method(sessions.remove_state)
    promote_state = Method(sessions.promote_state)
    extend_session = Method(sessions.extend_session)
    suspend_session = Method(sessions.suspend_session)
    resume_session = Method(sessions.resume_session)
    close_session = Method(sessions.close_session)

    write_note = Method(boards.write_note)
    board_changes = Method(boards.board_changes)


class Client(Blocking, Operations):
    """Calls memgov, blocking. `url` and `token` default to MEMGOV_URL and MEMGOV_TOKEN. Threads may share one."""


class AsyncClient(Awaiting, Operations):
    """Has the same methods as `Client`, awaited. Its connections belong to one event loop."""

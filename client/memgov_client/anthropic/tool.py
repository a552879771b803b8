from dataclasses import dataclass
from typing import Any

from anthropic.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool
from anthropic.types import beta

from memgov_client.anthropic.commands import Commands
from memgov_client.calls import Steps
from memgov_client.client import AsyncClient, Client
from memgov_client.errors import MemgovError
from memgov_client.routes.agents import me

_ARGUMENTS = {
    "view": ("path", "view_range"),
    "create": ("path", "file_text"),
    "str_replace": ("path", "old_str", "new_str"),
    "insert": ("path", "insert_line", "insert_text"),
    "delete": ("path",),
    "rename": ("old_path", "new_path"),
    "clear": (),
}


@dataclass
class _Memory:
    scope: str | None
    source: str | None

    def perform(self, name: str, command: object) -> Steps[str]:
        arguments = [_argument(command, each) for each in _ARGUMENTS[name]]
        try:
            if self.scope is None:
                self.scope = (yield from me()).scope
            return (yield from getattr(Commands(self.scope, self.source), name)(*arguments))
        except MemgovError as error:
            raise ToolError(_explain(error)) from error


def _argument(command: object, name: str) -> Any:
    """Returns one of the command's arguments, checked, since the SDK passes on whatever the model sent."""
    value = getattr(command, name, None)
    if name == "new_str" and value is None:  # which deletes the old text
        return ""
    if name == "view_range":
        wanted = "a list of two line numbers"
        fits = value is None or (isinstance(value, list) and all(isinstance(each, int) for each in value))
    elif name == "insert_line":
        wanted, fits = "a whole number", isinstance(value, int)
    else:
        wanted, fits = "a string", isinstance(value, str)
    if not fits:
        raise ToolError(f"Invalid `{name}` parameter. It should be {wanted}.")
    return value


def _explain(error: MemgovError) -> str:
    if error.code in ("version_conflict", "entry_retired"):
        return "Somebody else changed that file just now, so your change was not made. View it, then try again."
    if error.status is None or error.status >= 500:
        return f"Memory is not available, and this command may not have been carried out. {error}"
    return f"Memory refused this command. {error}"


class MemgovMemoryTool(BetaAbstractMemoryTool):
    """Keeps /memories in one scope, by default the token's own. `source` is recorded with what the model writes."""

    def __init__(
        self,
        client: Client,
        *,
        scope: str | None = None,
        source: str | None = None,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self.client, self._memory = client, _Memory(scope, source)

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        return self.client.run(self._memory.perform("view", command))

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        return self.client.run(self._memory.perform("create", command))

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        return self.client.run(self._memory.perform("str_replace", command))

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        return self.client.run(self._memory.perform("insert", command))

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        return self.client.run(self._memory.perform("delete", command))

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        return self.client.run(self._memory.perform("rename", command))

    def clear_all_memory(self) -> str:
        return self.client.run(self._memory.perform("clear", None))


class AsyncMemgovMemoryTool(BetaAsyncAbstractMemoryTool):
    """Works as `MemgovMemoryTool` does, for `AsyncAnthropic`."""

    def __init__(
        self,
        client: AsyncClient,
        *,
        scope: str | None = None,
        source: str | None = None,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self.client, self._memory = client, _Memory(scope, source)

    async def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        return await self.client.run(self._memory.perform("view", command))

    async def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        return await self.client.run(self._memory.perform("create", command))

    async def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        return await self.client.run(self._memory.perform("str_replace", command))

    async def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        return await self.client.run(self._memory.perform("insert", command))

    async def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        return await self.client.run(self._memory.perform("delete", command))

    async def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        return await self.client.run(self._memory.perform("rename", command))

    async def clear_all_memory(self) -> str:
        return await self.client.run(self._memory.perform("clear", None))

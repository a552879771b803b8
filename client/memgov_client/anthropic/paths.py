"""Maps the model's paths to the keys of their entries: /memories/a/b.md is memories/a/b.md."""

import json
from dataclasses import dataclass

from anthropic.tools import ToolError

FOLDER = "memories"
KEY_CHARS = 200  # the server's limit
UNACCEPTABLE = "not a path this module accepts"


@dataclass(frozen=True)
class Path:
    given: str
    parts: tuple[str, ...]  # below /memories

    @property
    def key(self) -> str:
        return "/".join((FOLDER, *self.parts))

    @property
    def parent_keys(self) -> list[str]:
        return ["/".join((FOLDER, *self.parts[:depth])) for depth in range(1, len(self.parts))]

    def fault(self, what: str) -> ToolError:
        """Returns an error about this path, worded as the SDK's own backend words it."""
        relative = self.given.removeprefix(f"/{FOLDER}").lstrip("/")
        return ToolError(f"memory: {what}: {json.dumps(relative, ensure_ascii=not relative.isprintable())}")


def resolve(given: str) -> Path:
    if not f"{given}/".startswith(f"/{FOLDER}/"):
        raise ToolError(f"Path must start with /{FOLDER}, got: {given}")
    parts: list[str] = []
    for part in given.split("/")[2:]:
        if not part.isprintable() or "\\" in part:
            raise Path(given, ()).fault(UNACCEPTABLE)
        if part == "..":
            if not parts:
                raise Path(given, ()).fault("path leads outside the root")
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    path = Path(given, tuple(parts))
    check_length(path.key)
    return path


def check_length(key: str) -> None:
    if len(key) > KEY_CHARS:
        raise ToolError(f"A path may have {KEY_CHARS + 1} characters, and one has {len(key) + 1}. Use a shorter one.")

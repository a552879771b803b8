"""Reads a state file's front matter, and judges whether a person could read the file."""

import re
from typing import Any

from ruamel.yaml import YAML

from memgov.store.passages import split_front_matter

FRONT_MATTER_CHARS = 8000
UNREADABLE = "People cannot easily read or correct this file. State is better kept as Markdown."
_VERSION = re.compile(r"""^["']?schema_version["']?[ \t]*:[ \t]*["']?v?(\d{1,9}(?:\.\d{1,9})*)""", re.MULTILINE)
_UNQUOTED = re.compile(r"""^( *)([\w-]+):[ \t]+(?![|>][+-]?$|".*"$|'.*'$)(\S.*)$""", re.MULTILINE)
_MACHINE_MADE = re.compile(r"""\A\s*(?:\{\s*["}]|\[\s*[\[{"\]]|<\?xml)|[A-Za-z0-9+/=]{400}""")


def schema_version_of(text: str) -> str | None:
    found = _VERSION.search(split_front_matter(text[:FRONT_MATTER_CHARS])[0]) if "---" in text[:5] else None
    return found[1] if found else None


def rank_of(version: str | None) -> list[int]:
    """Returns a sort key for a schema version: 1.10 is above 1.9, 2 equals 2.0, and None is lowest."""
    return [int(part) for part in re.sub(r"(\.0+)+$", "", version).split(".")] if version else []


def front_matter_of(text: str) -> dict[str, str]:
    """Returns the plain-text fields of a file's front matter, as the tools that write it read them.

    They accept values that YAML does not, such as `description: Use when: …` and `globs: *.ts`.
    """
    front = split_front_matter(text[:FRONT_MATTER_CHARS])[0]
    return _fields_in(front) or _fields_in(_UNQUOTED.sub(r"\1\2: >-\n\1 \3", front))


def is_on_request(text: str) -> bool:
    """Says whether a file of rules is only for some tasks, as Cursor's `alwaysApply` or Claude Code's `paths` says."""
    front = split_front_matter(text[:FRONT_MATTER_CHARS])[0]
    return front_matter_of(text).get("alwaysApply", "").lower() == "false" or bool(re.search("(?m)^paths:", front))


def _fields_in(front: str) -> dict[str, str]:
    try:
        fields: Any = YAML(typ="base", pure=True).load(front)
        nested = fields.get("metadata") if isinstance(fields.get("metadata"), dict) else {}
        plain = {name: value for name, value in {**nested, **fields}.items() if isinstance(value, str)}
        # YAML's escapes can spell a character as a surrogate pair, or as half of one.
        return {n: v.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for n, v in plain.items()}
    except Exception:  # the parser lets out errors of many kinds
        return {}


def is_unreadable(text: str) -> bool:
    return bool(_MACHINE_MADE.search(text[:20_000].removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")))

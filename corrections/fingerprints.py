import hashlib
import json
import unicodedata
from typing import Any

from memgov.store.content import DEFAULTS
from memgov.store.models import Scope


def fingerprint(scope: Scope, changes: list[dict[str, Any]], cases: list[dict[str, Any]], retired: list[Any]) -> str:
    """The same for proposals whose changes differ only in case, spacing, order or the versions that they name."""
    if changes:
        parts: list[Any] = [_plain(change) for change in changes]
    else:
        parts = [*([case["kind"], folded(case["question"]), case["assert"]] for case in cases), *map(str, retired)]
    text = json.dumps(sorted(json.dumps(part, sort_keys=True) for part in parts))
    return hashlib.sha256(scope.id.bytes + text.encode()).hexdigest()


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _plain(change: dict[str, Any]) -> dict[str, Any]:
    implied = DEFAULTS if change["action"] == "add" else {}
    fields = {name: value for name, value in change.items() if name not in implied or value != implied[name]}
    fields.pop("version", None)
    return fields | {"text": folded(fields["text"])} if "text" in fields else fields

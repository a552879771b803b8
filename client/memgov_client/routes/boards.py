from collections.abc import Sequence
from typing import Literal

from memgov_client.calls import PAGE, Call, Steps, given, quote_id
from memgov_client.parsing import parse
from memgov_client.results import BoardChanges, Live


def _path(board: str) -> str:
    return f"/boards/{quote_id(board.removeprefix('board/'))}"


def write_note(
    board: str,
    key: str,
    text: str | None = None,
    *,
    values: Sequence[str] | None = None,
    merge: Literal["cas", "append", "union"] | None = None,
    version: int | None = None,
    audience: Sequence[str] | None = None,
) -> Steps[Live]:
    """Merges a note with what its key holds, by the rule that the key's first write set."""
    body = given(key=key, text=text, values=values, merge=merge, version=version, audience=audience)
    return parse(Live, (yield Call("POST", f"{_path(board)}/notes", body)))


def board_changes(board: str, *, cursor: str | None = None) -> Steps[BoardChanges]:
    """Returns every version written after `cursor`. Keep the result's cursor for next time."""
    items = []
    while True:
        page = yield Call("GET", f"{_path(board)}/changes", params={"limit": PAGE, "cursor": cursor})
        items += page["items"]
        if not (cursor := page["next_cursor"]):
            return parse(BoardChanges, {**page, "items": items})

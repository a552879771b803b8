from collections.abc import Sequence

from memgov_client.anthropic.paths import Path
from memgov_client.results import Card, File

DIRECTORY_SIZE = "4K"  # a directory is only implied, so this is what a disk would usually say
DEPTH = 2


def number_lines(lines: Sequence[str], first: int) -> str:
    return "\n".join(f"{number:>6}\t{line}" for number, line in enumerate(lines, first))


def list_directory(path: Path, files: Sequence[File]) -> str:
    rows: dict[tuple[str, ...], str] = {}
    for file in files:
        parts = tuple(file.path.removeprefix(f"{path.key}/").split("/"))
        for depth, name in enumerate(parts[:DEPTH], 1):
            if name.startswith("."):
                break
            shown = "/".join(("", path.key, *parts[:depth]))
            is_file = depth == len(parts)
            rows[parts[:depth]] = f"{_size(file.bytes)}\t{shown}" if is_file else f"{DIRECTORY_SIZE}\t{shown}/"
    heading = f"Here're the files and directories up to {DEPTH} levels deep in {path.given}, excluding hidden items:"
    return "\n".join([heading, f"{DIRECTORY_SIZE}\t{path.given}", *(rows[parts] for parts in sorted(rows))])


def _size(count: int) -> str:
    unit, name = (2**20, "M") if count >= 2**20 else (2**10, "K") if count >= 2**10 else (1, "B")
    return f"{count / unit:.{1 if count % unit else 0}f}{name}"


def describe_card(card: Card, what: str) -> str:
    if card.was_refused:
        said = f"{what} was proposed before and {card.state.replace('_', ' ')} (card {card.id}), so it was not made."
        return f"{said} Do not send it again. The reason given: {card.reason}"
    lacks = f" Before it can be approved, a person must add what it lacks: {', '.join(card.missing)}."
    return (
        f"{what} awaits review (card {card.id}). It is not in memory yet, and `view` will not show it until it is "
        f"approved and published. Do not send it again.{lacks if card.missing else ''}"
    )

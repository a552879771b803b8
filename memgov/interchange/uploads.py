import base64
import binascii
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Protocol

from django.conf import settings
from pydantic import AfterValidator, Field

from memgov.core.errors import Invalid, TooLarge
from memgov.core.scanning import CONTACTS, find
from memgov.interchange.blocks import Unreadable
from memgov.store.kinds import is_path

MAX_FILES, MAX_LINES = 5000, 200_000


def _base64(text: str) -> str:
    try:
        base64.b64decode("".join(text.split()), validate=True)
    except (binascii.Error, ValueError):
        raise ValueError("Must be base64") from None
    return text


def checked_path(path: str) -> str:
    if not is_path(path):
        raise ValueError("Must be a relative path, such as notes/plan.md, with / and no '..'")
    if any(finding.type not in CONTACTS for finding in find(path)):
        raise ValueError("Holds what looks like a secret or a personal number; rename the file")
    return path


Base64 = Annotated[str, AfterValidator(_base64)]
Path = Annotated[str, Field(max_length=200), AfterValidator(checked_path)]


class Upload(Protocol):
    @property
    def path(self) -> str: ...

    @property
    def content_base64(self) -> str | None: ...


def contents_of(files: Sequence[Upload]) -> dict[str, bytes | None]:
    twice = [number for number, count in enumerate(Counter(each.path for each in files).values()) if count > 1]
    if twice:
        raise Invalid.field(f"files[{twice[0]}].path", "Two files have this path; send one.")
    return {each.path: None if each.content_base64 is None else base64.b64decode(each.content_base64) for each in files}


def decode_all(contents: Mapping[str, bytes | None]) -> dict[str, str | None]:
    """Decodes each file. Bytes that are not UTF-8 become surrogates, refused by line and written back unchanged."""
    texts = {path: None if each is None else each.decode(errors="surrogateescape") for path, each in contents.items()}
    if sum(max(text.count("\n"), text.count("\r")) for text in texts.values() if text) > MAX_LINES:
        raise TooLarge("too_large", f"One request holds at most {MAX_LINES:,} lines. Send fewer files.")
    return texts


def encode(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()


def encode_pieces(pieces: Iterable[str]) -> Iterator[bytes]:
    """Yields the same as `encode` of the joined pieces, which base64 takes three bytes at a time."""
    held = b""
    for piece in pieces:
        held += piece.encode()
        whole = len(held) - len(held) % 3
        yield base64.b64encode(held[:whole])
        held = held[whole:]
    yield base64.b64encode(held)


def require_text(text: str, *, limited: bool = True) -> None:
    if text.startswith(("\udcff\udcfe", "\udcfe\udcff")) or text.count("\0") > max(len(text) // 10, 3):
        raise Unreadable("This is not UTF-8 text: it is UTF-16, or not text at all. Save it as UTF-8.")
    size, limit = len(text.encode(errors="surrogateescape")), settings.MEMGOV_MAX_FILE_BYTES
    if limited and size > limit:
        raise Unreadable(f"It has {size:,} bytes, and the limit for a file is {limit:,}. Split it.")

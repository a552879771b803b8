"""Turns a namespace and key into an entry's tags and key, such as langgraph/users/ben/theme."""

import hashlib
import re
from urllib.parse import quote

ROOT = "langgraph"
KEY_CHARS, TAG_CHARS, TAGS = 200, 100, 50  # the server's limits
_DIGEST_CHARS = 24
_RESERVED = re.compile(r"[%/#\x00-\x1f\x7f]")
# Letters only, so that the screen never takes a digest for a phone or card number.
_AS_LETTERS = str.maketrans("0123456789", "ghijklmnop")

Namespace = tuple[str, ...]


def entry_key(namespace: Namespace, key: str) -> str:
    return _fit(_join((*namespace, key)), KEY_CHARS)


def key_prefix(namespace: Namespace) -> str:
    """Returns the prefix of every key under the namespace. A very long namespace may share it with others."""
    return f"{_join(namespace)}/"[: KEY_CHARS - _DIGEST_CHARS - 1]


def search_tag(namespace: Namespace) -> str:
    return _fit(_join(namespace[: TAGS - 1]), TAG_CHARS)


def search_tags(namespace: Namespace) -> list[str]:
    """Returns a tag for each prefix of the namespace, so that recall can rank within any of them."""
    return [search_tag(namespace[:depth]) for depth in range(min(len(namespace) + 1, TAGS))]


def _join(labels: Namespace) -> str:
    return "/".join(_RESERVED.sub(lambda found: quote(found[0], safe=""), label) for label in (ROOT, *labels))


def _fit(name: str, limit: int) -> str:
    if len(name) <= limit:
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:_DIGEST_CHARS]
    return f"{name[: limit - _DIGEST_CHARS - 1]}#{digest.translate(_AS_LETTERS)}"

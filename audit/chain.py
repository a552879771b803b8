"""Defines the log's hash chain and signed checkpoints, without Django. docs/audit.md gives the format."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

FORMAT = 1
INITIAL_HASH = "0" * 64  # the hash before a tenant's first event
EVENTS, CHECKPOINT, KEY = "events.jsonl", "checkpoint.json", "key.txt"


def canonical(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()


def next_hash(previous: str, event: dict[str, Any]) -> str:
    return hashlib.sha256(previous.encode() + canonical(event)).hexdigest()


def public_key(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


class Signable:
    """A frozen dataclass whose `signature` covers all its other fields."""

    key: str
    signature: str

    def signed(self, key: Ed25519PrivateKey) -> Self:
        named = replace(self, key=public_key(key))  # type: ignore[type-var]
        return replace(named, signature=key.sign(named._message()).hex())  # type: ignore[type-var]

    @property
    def is_signed(self) -> bool:
        """Says whether the key that it names signed it. The caller decides whether to trust that key."""
        try:
            key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.key))
            key.verify(bytes.fromhex(self.signature), self._message())
        except (InvalidSignature, ValueError):
            return False
        return True

    def _message(self) -> bytes:
        return canonical({name: value for name, value in vars(self).items() if name != "signature"})


@dataclass(frozen=True)
class Statement(Signable):
    """A checkpoint's statement says that events `first` to `seq` take the chain's hash from `before` to `hash`."""

    tenant: str
    at: str = ""
    first: int = 1
    before: str = INITIAL_HASH
    seq: int = 0
    hash: str = INITIAL_HASH
    format: int = FORMAT
    key: str = ""
    signature: str = ""

    def as_file(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode() + b"\n"

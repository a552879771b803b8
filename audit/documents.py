"""Defines a document signed with the log's key, without Django. docs/audit.md gives the format."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from audit.chain import canonical, public_key, signature_matches

FORMAT = 1
INSPECTION, CERTIFICATE = "inspection_report", "erasure_certificate"
REPORT, SIGNATURE, LOG = "report.html", "signature.json", "log"  # what an inspection pack holds


@dataclass(frozen=True, kw_only=True)
class Document:
    """The signature covers `format` and `kind`, so it passes as no other kind, nor as a checkpoint."""

    format: int = FORMAT
    kind: str
    content: dict[str, Any]
    key: str = ""
    signature: str = ""

    def signed(self, key: Ed25519PrivateKey) -> "Document":
        named = replace(self, key=public_key(key))
        return replace(named, signature=key.sign(named._message()).hex())

    @property
    def is_signed(self) -> bool:
        """Says whether the key that the document names signed it. The caller decides whether to trust that key."""
        return signature_matches(self.key, self.signature, self._message())

    def _message(self) -> bytes:
        return canonical({name: value for name, value in vars(self).items() if name != "signature"})

    def as_file(self) -> bytes:
        return json.dumps(asdict(self), indent=2, ensure_ascii=False).encode() + b"\n"

"""Defines a document signed with the log's key, without Django. docs/audit.md gives the format."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from audit.chain import Signable

FORMAT = 1
INSPECTION, CERTIFICATE = "inspection_report", "erasure_certificate"
REPORT, SIGNATURE, LOG = "report.html", "signature.json", "log"  # what an inspection pack holds


@dataclass(frozen=True, kw_only=True)
class Document(Signable):
    """The signature covers `format` and `kind`, so it passes as no other kind, nor as a checkpoint."""

    format: int = FORMAT
    kind: str
    content: dict[str, Any]
    key: str = ""
    signature: str = ""

    def as_file(self) -> bytes:
        return json.dumps(asdict(self), indent=2, ensure_ascii=False).encode() + b"\n"

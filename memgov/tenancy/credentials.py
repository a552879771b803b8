"""Makes the secrets of tokens and sign-in links, in the form `<prefix>_<tenant id>_<random>`.

Naming the tenant lets a credential be looked up under row-level security like any other row.
Only a digest is stored; the random part has 256 bits, so a fast hash is enough.
"""

import hashlib
import re
import secrets

from memgov.core.tenant import current_tenant_id

_FORM = re.compile(r"[a-z]+_([1-9][0-9]{0,17})_[0-9a-f]{64}")


def make(prefix: str) -> str:
    return f"{prefix}_{current_tenant_id()}_{secrets.token_hex(32)}"


def tenant_of(secret: str) -> int | None:
    match = _FORM.fullmatch(secret)
    return int(match[1]) if match else None


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()

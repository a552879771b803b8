"""Locates an installation's state on disk. It needs no Django, so the settings and the supervisor share it."""

import hashlib
import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

DATABASE = "memgov"
OWNER_ROLE = "memgov_owner"
RUNTIME_ROLE = "memgov_app"


def data_root() -> Path:
    """Returns the folder that all of this account's homes share."""
    if os.geteuid() == 0:
        # PostgreSQL will not run as root, and the account that it runs as cannot enter /root.
        return Path("/var/lib/memgov")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "memgov"


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def current(cls) -> "Home":
        return cls(Path(os.environ.get("MEMGOV_HOME") or data_root() / "home").expanduser().resolve())

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @property
    def sockets(self) -> Path:
        # Outside the home, because a socket's path holds only 107 bytes.
        name = hashlib.sha256(bytes(self.path)).hexdigest()[:16]
        return Path(f"/tmp/memgov-{os.geteuid()}-{name}")

    @property
    def broker_url(self) -> str:
        return f"redis+socket://{self.sockets}/valkey.sock"

    def database_url(self, role: str, database: str = DATABASE) -> str:
        return f"postgresql://{role}@{quote(str(self.sockets), safe='')}:5432/{database}"

    @property
    def last_url(self) -> str:
        """Returns the address at which `memgov up` serves, or last served, this home."""
        file = self.path / "url"
        return file.read_text() if file.exists() else "http://127.0.0.1:8000"

    @property
    def demo_removed(self) -> Path:
        """Returns the marker file that stops `up --demo`, and so `make run`, from making the demo again."""
        return self.path / "demo-removed"

    def remember_url(self, url: str) -> None:
        (self.path / "url").write_text(url)

    def secret(self, name: str) -> str:
        """Returns the named secret, creating it on first use in a file that only this account can read."""
        file = self.path / name
        if not file.exists():
            self.create()
            # Linking a finished file means that two first commands agree on one whole key.
            with tempfile.NamedTemporaryFile("w", dir=self.path) as draft:
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                try:
                    os.link(draft.name, file)
                except FileExistsError:
                    return file.read_text()
        return file.read_text()

from typing import Any


class MemgovError(Exception):
    """Every failure is one of these. `status` is None if no reply came, and `problem` is the server's whole reply."""

    def __init__(
        self, code: str, detail: str, status: int | None = None, problem: dict[str, Any] | None = None
    ) -> None:
        super().__init__(code, detail, status, problem)  # all of them, so that it can be pickled
        self.code, self.detail, self.status, self.problem = code, detail, status, problem or {}

    def __str__(self) -> str:
        if self.code == "no_valid_token":  # the server's wording is about a header that the caller never sees
            return "memgov does not accept this token; make one with `memgov token TENANT/HANDLE` and set MEMGOV_TOKEN."
        if self.code == "too_fast":
            return f"{self.detail.removesuffix('.')}; slow down, then try again."
        return self.detail


class Unreachable(MemgovError):
    """No reply came. If the request was a write, it may still have been made."""


class Forbidden(MemgovError):
    """The server answered 401 or 403."""


class NotFound(MemgovError):
    """The server answered 404, or 410 for a session that has ended."""


class Conflict(MemgovError):
    """The server answered 409."""


class Invalid(MemgovError):
    """The server answered 413 or 422, which includes text refused for holding a secret or personal data."""


BY_STATUS: dict[int, type[MemgovError]] = {
    401: Forbidden,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    410: NotFound,
    413: Invalid,
    422: Invalid,
}

"""A refusal has a stable code, and a sentence that names the rule and the fix but holds no memory text."""

from typing import Any


class Refusal(Exception):
    status = 400

    def __init__(self, code: str, detail: str, **extra: Any) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.extra = extra


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404

    def __init__(self, what: str) -> None:
        super().__init__("not_found", f"There is no such {what}, or you may not see it.")


class WrongMethod(Refusal):
    status = 405


class Conflict(Refusal):
    status = 409


class Gone(Refusal):
    status = 410


class TooLarge(Refusal):
    status = 413


class Invalid(Refusal):
    status = 422

    @classmethod
    def fields(cls, problems: list[tuple[str, str]], code: str = "invalid") -> "Invalid":
        shown = problems[:20]
        detail = " ".join(f"{field}: {message}" for field, message in shown)
        return cls(code, detail, errors=[{"field": field, "message": message} for field, message in shown])

    @classmethod
    def field(cls, field: str, message: str, code: str = "invalid") -> "Invalid":
        return cls.fields([(field, message)], code)


class TooFast(Refusal):
    status = 429


class Unavailable(Refusal):
    status = 503


class Failure(Refusal):
    status = 500

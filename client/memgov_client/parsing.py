from dataclasses import is_dataclass
from datetime import date, datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from memgov_client.calls import T
from memgov_client.errors import MemgovError
from memgov_client.results import Live, Pending, Written

_hints: Any = cache(get_type_hints)


def parse(shape: type[T], reply: Any) -> T:
    try:
        return _convert(shape, reply)
    except (TypeError, ValueError) as error:
        detail = f"The reply is not what this client expects ({error}); install the client of the server's version."
        raise MemgovError("unexpected_reply", detail, 200) from error


def parse_written(reply: dict[str, Any]) -> Written:
    return parse(Live, reply) if reply.get("status") == "live" else parse(Pending, reply)


def _convert(hint: Any, value: Any) -> Any:
    if value is None:
        return None
    if isinstance(hint, UnionType):
        return _convert(next(each for each in get_args(hint) if each is not NoneType), value)
    if get_origin(hint) is list:
        return [_convert(get_args(hint)[0], each) for each in value]
    if hint in (date, datetime):
        return hint.fromisoformat(value)
    if isinstance(hint, type) and is_dataclass(hint):
        return hint(**{name: _convert(each, value[name]) for name, each in _hints(hint).items() if name in value})
    return value

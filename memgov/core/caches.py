"""Remembers the results of functions of memory text, for minutes only, so that erased text does not linger."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

SIZE = 4096

F = TypeVar("F", bound=Callable[..., Any])

_caches: list[Any] = []


def text_cache(function: F) -> F:
    _caches.append(cached := lru_cache(SIZE)(function))
    return cast(F, cached)


def clear_text_caches() -> None:
    for each in _caches:
        each.cache_clear()

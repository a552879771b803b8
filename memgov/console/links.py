from typing import Any

from django.conf import settings
from django.http import HttpResponseRedirect
from django.urls import reverse

from memgov.store.models import Level, Scope


def url(name: str, *args: Any) -> str:
    return reverse(f"admin:{name}", args=args)


def go(name: str, *args: Any) -> HttpResponseRedirect:
    return HttpResponseRedirect(url(name, *args))


def memory_url(scope: Scope) -> str:
    return url("memory") + ("" if scope.level == Level.USER and not scope.project else f"?scope={scope}")


def link_url(secret: str, base: str | None = None) -> str:
    return (base or settings.MEMGOV_URL).rstrip("/") + url("link", secret)

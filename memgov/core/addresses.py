"""Reads settings that are URLs with passwords in them. No error repeats one."""

from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

_BAD_EMAIL_URL = (
    "EMAIL_URL must be like smtp+tls://USER:PASSWORD@HOST:587. In the user and the password, "
    "write / as %2F, ? as %3F, # as %23 and @ as %40."
)


def email_settings(url: str) -> dict[str, Any]:
    try:
        parts = urlsplit(url)
        if not (parts.scheme.startswith("smtp") and "@" in parts.path + parts.query + parts.fragment):
            return dict(environ.Env.email_url_config(url))
    except (ValueError, ImproperlyConfigured):
        pass  # raised below, so that the first error, which quotes the URL, is not shown as its cause
    raise ImproperlyConfigured(_BAD_EMAIL_URL)

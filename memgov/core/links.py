from typing import Any

from django.urls import reverse


def console_path(screen: str, *args: Any) -> str:
    """Returns the address that the console gives to one of its screens, which are named in `console.routes`."""
    return reverse(f"admin:{screen}", args=args)

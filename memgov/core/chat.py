"""Asks one question of a chat model that speaks the OpenAI protocol."""

import json
from typing import Any

from django.conf import settings

from memgov.core import outbound


def ask_model(
    url: str | None, model: str | None, *, brief: str, question: str, timeout: float, hosts: outbound.Hosts
) -> str:
    url = _completions(url or settings.MEMGOV_MODEL_URL)
    # The key is the server's, and a tenant's admin chooses the URL, so it goes only where the server says.
    is_ours = settings.MEMGOV_MODEL_API_KEY and url == _completions(settings.MEMGOV_MODEL_URL)
    headers = {"Authorization": f"Bearer {settings.MEMGOV_MODEL_API_KEY}"} if is_ours else {}
    messages = [{"role": "system", "content": brief}, {"role": "user", "content": question}]
    body = json.dumps({"model": model, "messages": messages})
    reply = outbound.post(url, body, headers=headers, timeout=timeout, hosts=hosts)
    return text_at(reply, ["choices", 0, "message", "content"], "The model's reply is not a chat completion.")


def _completions(url: str) -> str:
    return url if "/chat/completions" in url else f"{url.rstrip('/')}/chat/completions"


def text_at(reply: bytes, path: list[str | int], otherwise: str) -> str:
    try:
        value: Any = json.loads(reply)
        for step in path:
            value = value[step]
    except (ValueError, LookupError, TypeError, RecursionError):
        value = None
    if not isinstance(value, str):
        raise outbound.CallFailed(otherwise)
    return value.replace("\0", "").encode(errors="replace").decode()  # as PostgreSQL and RE2 can take it

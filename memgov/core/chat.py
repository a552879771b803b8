"""Asks one question of a chat model that speaks the OpenAI protocol."""

import json
import re
from typing import Any

from django.conf import settings

from memgov.core import outbound

_UNFINISHED = {
    "length": "The model's answer was cut off at its limit of tokens.",
    "content_filter": "The model's answer was stopped by a content filter.",
    "tool_calls": "The model called a tool, and did not answer.",
    "error": "The model failed part of the way through its answer.",
}
_REASONING_TAG = re.compile("<(/?)(?:think|thinking|reasoning)>", re.IGNORECASE)


def ask_model(
    url: str | None,
    model: str | None,
    *,
    brief: str,
    question: str,
    timeout: float,
    hosts: outbound.Hosts,
    attempts: int = outbound.ATTEMPTS,
) -> str:
    """Returns the model's answer. A reply that is cut off, filtered, refused or empty raises CallFailed."""
    url = _completions(url or settings.MEMGOV_MODEL_URL)
    # The key is the server's, and a tenant's admin chooses the URL, so it goes only where the server says.
    is_ours = settings.MEMGOV_MODEL_API_KEY and url == _completions(settings.MEMGOV_MODEL_URL)
    headers = {"Authorization": f"Bearer {settings.MEMGOV_MODEL_API_KEY}"} if is_ours else {}
    messages = [{"role": "system", "content": brief}, {"role": "user", "content": question}]
    body = json.dumps({"model": model, "messages": messages})
    reply = outbound.post(url, body, headers=headers, timeout=timeout, hosts=hosts, attempts=attempts)
    if fault := _UNFINISHED.get(str(_value_at(reply, ["choices", 0, "finish_reason"]))):
        raise outbound.CallFailed(fault)
    if _value_at(reply, ["choices", 0, "message", "refusal"]):
        raise outbound.CallFailed("The model refused to answer.")
    content = text_at(reply, ["choices", 0, "message", "content"], "The model's reply is not a chat completion.")
    return answer_in(content, "model")


def answer_in(text: str, speaker: str) -> str:
    """Returns a reply without the reasoning that some models put in it. With nothing else, it is no answer."""
    parts = _REASONING_TAG.split(text)
    said, marks = parts[::2], parts[1::2]  # each mark is "/" for a closing tag
    opening = [] if marks[:1] == ["/"] else said[:1]  # some servers leave the first opening tag out
    answer = "".join([*opening, *(after for mark, after in zip(marks, said[1:], strict=True) if mark)])
    if marks[-1:] == [""]:
        raise outbound.CallFailed(f"The {speaker}'s reply ends in the middle of its reasoning.")
    if not answer.strip():
        raise outbound.CallFailed(f"The {speaker}'s answer is empty.")
    return answer if answer == text else answer.strip()


def _completions(url: str) -> str:
    return url if "/chat/completions" in url else f"{url.rstrip('/')}/chat/completions"


def _value_at(reply: bytes, path: list[str | int]) -> Any:
    try:
        value: Any = json.loads(reply)
        for step in path:
            value = value[step]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return value


def text_at(reply: bytes, path: list[str | int], otherwise: str) -> str:
    if not isinstance(value := _value_at(reply, path), str):
        raise outbound.CallFailed(otherwise)
    return value.replace("\0", "").encode(errors="replace").decode()  # as PostgreSQL and RE2 can take it

"""Builds Slack's blocks and modals. Whatever a user could have written goes in `plain`, which Slack does not parse."""

from django.conf import settings
from slack_sdk.models.blocks import (
    ActionsBlock,
    Block,
    ButtonElement,
    InputBlock,
    MarkdownTextObject,
    PlainTextInputElement,
    PlainTextObject,
    SectionBlock,
)
from slack_sdk.models.views import View

LONGEST = 3000  # Slack's limit on a section's text, and on an input's
OPEN = "open"


def length_of(text: str) -> int:
    """Counts an emoji as two, as JavaScript does, so that a text fits however Slack counts."""
    return len(text.encode("utf-16-le", "replace")) // 2


def cut(text: str, limit: int = LONGEST) -> str:
    if length_of(text) <= limit:
        return text
    return text.encode("utf-16-le", "replace")[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…"


def plain(text: str) -> Block:
    return SectionBlock(text=PlainTextObject(text=cut(text), emoji=False))


def heading(own_words: str) -> Block:
    """A heading is bold, so that no user's text can pass for one."""
    return SectionBlock(text=MarkdownTextObject(text=f"*{own_words}*", verbatim=True))


def buttons(*first: ButtonElement, path: str) -> Block:
    return ActionsBlock(elements=[*first, ButtonElement(text="Open", action_id=OPEN, url=settings.MEMGOV_URL + path)])


def text_box(name: str, label: str, *, initial: str = "", optional: bool = False) -> Block:
    box = PlainTextInputElement(action_id=name, multiline=True, max_length=LONGEST, initial_value=cut(initial) or None)
    return InputBlock(block_id=name, label=label, element=box, optional=optional)


def modal(title: str, *blocks: Block, callback: str | None = None, submit: str | None = None, about: str = "") -> View:
    return View(
        type="modal",
        title=title,
        blocks=blocks,
        callback_id=callback,
        submit=submit,
        close="Cancel" if submit else "Close",
        private_metadata=about or None,
    )

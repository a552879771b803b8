import re
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.utils import formats, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from corrections.cards.permissions import needs
from corrections.models import UNDECIDED, Card, CardVerdict
from corrections.queries import urgency_of
from memgov.console import wording
from memgov.store.conditions import in_words
from memgov.store.origins import date_of

register = template.Library()
register.filter("urgency", urgency_of)
register.filter("dated", date_of)
register.filter("condition", in_words)
register.filter("with_links", wording.with_links)
register.filter("headline", wording.headline)
register.filter("assertion_in_words", wording.assertion_in_words)
register.filter("needs", needs)
register.simple_tag(wording.badge, name="badge")


@register.filter
def state_badge(card: Card) -> SafeString:
    if card.held_until:
        return wording.badge("open", "Scheduled")
    return wording.badge(card.state, "Sent back" if card.awaits_reply else card.get_state_display())


@register.filter
def verdict_badge(verdict: str, state: str = "") -> str:
    """A card in an undecided state has no verdict only while its checks are running."""
    if verdict:
        return wording.badge(verdict, CardVerdict(verdict).label)
    return wording.badge("running", "Checking…") if state in UNDECIDED else ""


@register.filter
def check_title(name: str) -> str:
    return wording.CHECK_TITLES[name]


@register.filter
def check_result(result: str) -> str:
    return wording.CHECK_RESULTS[result]


@register.filter
def labelled_counts(counts: dict[str, int]) -> list[tuple[str, int]]:
    """Each count of an erasure gets a label. Zeros are left out, except the count of entries."""
    return [(words, counts[name]) for name, words in wording.ERASED.items() if counts.get(name) or name == "entries"]


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"


@register.filter
def as_time(text: str) -> datetime:
    return datetime.fromisoformat(text)


@register.filter
def pairs(mapping: dict[str, Any]) -> list[tuple[str, Any]]:
    """In a template `mapping.items` is the value of a key named "items", if somebody has sent one."""
    return list(mapping.items())


@register.filter
def is_web_address(text: str) -> bool:
    return bool(re.fullmatch(r"https?://\S+", text))


@register.filter
def when(time: datetime) -> SafeString:
    """A time is shown as how long ago it was, with the exact time on hover."""
    age = timezone.now() - time
    words = "just now" if timedelta(0) <= age < timedelta(minutes=1) else _largest_unit(naturaltime(time))
    exact = formats.date_format(timezone.localtime(time), "j M Y, H:i T")
    return format_html('<time datetime="{}" title="{}">{}</time>', time.isoformat(), exact, words)


def _largest_unit(words: str) -> str:
    first, comma, _ = words.partition(",")
    return f"{first} ago" if comma and words.endswith("ago") else words

from datetime import datetime, timedelta

from django import template
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.utils import formats, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from corrections.models import Card
from memgov.console import wording
from memgov.store.models import Requirement

register = template.Library()
register.filter("with_links", wording.with_links)
register.filter("headline", wording.headline)
register.filter("demand", wording.demand)
register.simple_tag(wording.badge, name="badge")


@register.filter
def state_badge(card: Card) -> SafeString:
    return wording.badge(card.state, card.get_state_display())


@register.filter
def needs(names: list[str]) -> str:
    return ", ".join(str(Requirement(name).label) for name in names)


@register.filter
def when(time: datetime) -> SafeString:
    """How long ago, with the exact time on hover."""
    age = timezone.now() - time
    words = "just now" if timedelta(0) <= age < timedelta(minutes=1) else _largest_unit(naturaltime(time))
    exact = formats.date_format(timezone.localtime(time), "j M Y, H:i T")
    return format_html('<time datetime="{}" title="{}">{}</time>', time.isoformat(), exact, words)


def _largest_unit(words: str) -> str:
    first, comma, _ = words.partition(",")
    return f"{first} ago" if comma and words.endswith("ago") else words

"""Reads the words around a number for what it is. They matter, since one in ten random numbers passes a checksum."""

import re

Span = tuple[int, int]

_REACH = 48  # characters; a fixed window keeps the time linear however many numbers a text holds
_REFERENCE = re.compile(
    r"""(?:
        (?<![a-z])
        (?: order|invoice|ticket|case|issue|ref|reference|tracking|shipment|awb|receipt|booking|transaction|txn|utr
          | po|sku|part|serial|batch|build|run|job|commit|version|id|imei|isbn|ean|upc|timestamp|epoch|licen[cs]e
        )s? (?:[ _-]?(?:number|num|no|id|code))? (?:\ is|\ was)? [\s"'`*.:=\#(]{0,5}
      | [a-z0-9][-/]  # the tail of an identifier or of a path
      | (?:[$€£₹¥]|\b(?:usd|eur|gbp|inr|rs\.?))\ ?
    )\Z""",
    re.IGNORECASE | re.VERBOSE,
)


def before(text: str, start: int, words: re.Pattern[str]) -> bool:
    return bool(words.search(text, max(0, start - _REACH), start))


def near(text: str, span: Span, words: re.Pattern[str]) -> bool:
    return before(text, span[0], words) or bool(words.search(text, span[1], span[1] + _REACH // 2))


def is_reference(text: str, start: int) -> bool:
    """Says whether the number at `start` is introduced as something harmless, such as an order number or an amount."""
    return before(text, start, _REFERENCE)

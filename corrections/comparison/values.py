"""Reads the numbers, units, times and dates in a text, so that they can be compared exactly."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from corrections.comparison.vocabulary import NUMBERS
from memgov.core.caches import text_cache

_DAY = 24 * 60 * 60
_SCALES = {"hundred": 100, "thousand": 1e3, "k": 1e3, "lakh": 1e5, "million": 1e6, "crore": 1e7, "billion": 1e9}
# Each unit's spellings, its kind, and its size in the smallest unit of that kind.
_UNITS: list[tuple[str, str, float]] = [
    ("ms|milliseconds?", "duration", 0.001),
    ("seconds?|secs?", "duration", 1),
    ("minutes?|mins?", "duration", 60),
    ("hours?|hrs?|h", "duration", 3600),
    ("days?|nights?", "duration", _DAY),
    ("weeks?", "duration", 7 * _DAY),
    ("fortnights?", "duration", 14 * _DAY),
    ("months?", "duration", 30 * _DAY),
    ("quarters?", "duration", 90 * _DAY),
    ("years?|yrs?|annum", "duration", 360 * _DAY),
    ("%|percent|per cent", "percentage", 1),
    (r"\$|usd|dollars?|bucks", "money", 1),
    ("cents?", "money", 0.01),
    ("€|eur|euros?", "money", 1),
    ("£|gbp|quid", "money", 1),
    ("pence|p", "money", 0.01),
    (r"₹|inr|rs\.?|rupees?", "money", 1),
    ("¥|jpy|yen", "money", 1),
    ("kb|kilobytes?", "size", 1e3),
    ("mb|megabytes?", "size", 1e6),
    ("gb|gigabytes?|gigs?", "size", 1e9),
    ("tb|terabytes?", "size", 1e12),
    ("kbps", "speed", 1),
    ("mbps", "speed", 1e3),
    ("gbps", "speed", 1e6),
    ("mg|milligrams?", "weight", 0.001),
    ("g|grams?", "weight", 1),
    ("kg|kilos?|kilograms?", "weight", 1000),
    ("oz|ounces?", "weight", 28.3495),
    ("lbs?|pounds?", "weight", 453.592),
    ("mm|millimet(?:re|er)s?", "length", 0.001),
    ("cm|centimet(?:re|er)s?", "length", 0.01),
    ("met(?:re|er)s?", "length", 1),
    ("km|kilomet(?:re|er)s?", "length", 1000),
    ("inch|inches", "length", 0.0254),
    ("ft|foot|feet", "length", 0.3048),
    ("miles?", "length", 1609.344),
    ("ml|millilit(?:re|er)s?", "volume", 0.001),
    ("lit(?:re|er)s?", "volume", 1),
    ("gallons?", "volume", 3.785),
    ("°c|degrees celsius|celsius", "temperature", 1),
    ("°f|degrees fahrenheit|fahrenheit", "temperature", 1.8),
]
_CURRENCIES = {"cents?": r"\$|usd|dollars?|bucks", "pence|p": "£|gbp|quid"}
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_ORDINALS = "third fourth fifth sixth seventh eighth ninth tenth"
_IMPLIED = {
    **dict.fromkeys(["daily", "nightly"], "1 day"),
    **dict.fromkeys(["yearly", "annually"], "1 year"),
    "hourly": "1 hour",
    "weekly": "1 week",
    "fortnightly": "2 weeks",
    "monthly": "1 month",
    "quarterly": "3 months",
    "half an hour": "30 minutes",
    "half a year": "6 months",
    "half": "50%",
    "once": "1",
    "twice": "2",
    **{word: str(number) for number, word in enumerate(_ORDINALS.split(), 3)},
    "weekday": "Monday Friday",
    "weekend": "Saturday Sunday",
}
_PLAIN = {"noon": "12:00", "midday": "12:00", "midnight": "00:00", "a dozen": "12"}
_PLAIN |= {"a year and a half": "18 months", "an hour and a half": "90 minutes", "a quarter of an hour": "15 minutes"}
_PLAIN |= {"a decade": "10 years"}

_ONES = "|".join(word for word, number in NUMBERS.items() if number < 20 and word not in ("once", "twice"))
_TENS = "|".join(word for word, number in NUMBERS.items() if 20 <= number < 100)
_WORD = rf"(?:(?:{_TENS})(?:[ -](?:{_ONES})\b)?|{_ONES})\b"
_SCALE = "|".join(_SCALES)
_UNIT = "|".join(spellings for spellings, _, _ in _UNITS)
_RATE = "|".join(spellings for spellings, kind, _ in _UNITS[2:] if kind in ("duration", "length", "weight"))
_VALUE = regex.compile(
    rf"""(?<![\w.])(?:
        (?P<hour>\d\d?)(?:[:.](?P<minute>\d\d))?\ ?(?P<half>[ap])\.?m\b\.? | (?P<hour>\d\d?):(?P<minute>\d\d)\b
      | (?P<code>\d{{4}}-\d\d-\d\d | \d+(?:\.\d+){{2,}} | \d+/\d+(?:/\d+)? | (?!rs)[a-z]{{1,3}}-?\d+(?:\.\d+)*)\b
      | (?:(?P<unit>[$€£₹¥]|rs\.?|inr|usd|eur|gbp)\ ?)?
        (?P<number>
            (?:(?<!\S)-)?\d{{1,30}}(?:,\d{{2,3}}){{0,8}}(?:\.\d+)?(?:st|nd|rd|th)?(?:\ ?(?:{_SCALE})s?\b)?
          | (?:{_WORD}|a(?=\ (?:{_SCALE})\b))(?:[ -](?:{_SCALE})s?\b(?:(?:\ and)?\ {_WORD})?){{0,6}}
        )
        (?:[ -]?(?:(?:full|more|whole|clear|consecutive|calendar|further|extra|paid|(?P<working>business|working))[ -])*
            (?P<unit>{_UNIT})(?!\w|-old|\ old))?
      | (?P<word>{"|".join(map(regex.escape, [*_PLAIN, *_IMPLIED]))})s?\b
      | (?P<article>an?|per|each|every|(?<=within\ )the)
        \ (?:calendar\ |full\ |(?P<working>business|working)\ )?(?P<unit>{_RATE})\b
      | per\ (?P<rate>[a-z]+)
      | (?P<weekday>{"|".join(_WEEKDAYS)})s?\b | (?P<month>(?-i:{"|".join(_MONTHS).title()}))\b(?<!^may)
    )""",
    regex.VERBOSE | regex.IGNORECASE,
)


@dataclass(frozen=True)
class Value:
    kind: str  # such as duration, money or weekday; "number" if it has no unit
    number: float | str  # as it is written: 2, for two weeks
    text: str
    start: int
    unit: str = ""
    size: float = 1
    is_working: bool = False  # it counts business days or hours
    is_implied: bool = False  # a word such as "monthly" or "half", which a paraphrase may add or leave out

    def equals(self, other: "Value") -> bool:
        if isinstance(self.number, str) or isinstance(other.number, str) or "number" in (self.kind, other.kind):
            return self.number == other.number
        if {self.kind, other.kind} == {"money", "weight"}:  # pounds are both
            return self.number == other.number and "pounds" in self.unit + other.unit and "£" in self.unit + other.unit
        if self.kind != other.kind or self.is_working != other.is_working:
            return False
        if self.kind == "money" and _CURRENCIES.get(self.unit, self.unit) != _CURRENCIES.get(other.unit, other.unit):
            return False
        # A year is 12 months, 52 weeks or 365 days, and a terabyte is 1,000 gigabytes or 1,024.
        slack = 0.025 if self.unit != other.unit and self.kind != "money" else 1e-9
        return math.isclose(self.number * self.size, other.number * other.size, rel_tol=slack)

    def is_in(self, others: Sequence["Value"]) -> bool:
        return any(map(self.equals, others))

    def competes_with(self, other: "Value") -> bool:
        """Says whether the two differ and could answer one question: they are of one kind, or differ only in unit."""
        if "rate" in (self.kind, other.kind):  # "per user" may mean "per seat", but "per stay" is not "per night"
            return self.is_implied and other.is_implied and bool(self.unit or other.unit)
        if any(each.is_implied and not each.unit for each in (self, other)):  # "one" is often no number at all
            return (
                self.kind == other.kind == "number" and not self.equals(other) and self.is_implied != other.is_implied
            )
        return not self.equals(other) and (self.kind == other.kind or self.number == other.number)


@text_cache
def values_in(text: str) -> tuple[Value, ...]:
    return tuple(value for match in _VALUE.finditer(text) for value in _read(match))


def _read(match: regex.Match[str]) -> Iterator[Value]:
    text, start = match[0], match.start()
    if word := (match["word"] or "").lower():
        for each in values_in((_IMPLIED | _PLAIN)[word]):
            yield Value(each.kind, each.number, text, start, each.unit, each.size, is_implied=word in _IMPLIED)
    elif match["hour"]:
        hour = int(match["hour"]) % 12 + 12 * (match["half"].lower() == "p") if match["half"] else int(match["hour"])
        yield Value("time", hour % 24 + int(match["minute"] or 0) / 60, text, start)
    elif match["rate"]:
        yield Value("rate", match["rate"].lower(), text, start, is_implied=True)
    elif named := next((kind for kind in ("code", "weekday", "month") if match[kind]), None):
        yield Value(named, match[named].lower().replace("-", ""), text, start)
    else:
        spelling = (match["unit"] or "").lower()
        unit, kind, size = next((each for each in _UNITS if regex.fullmatch(each[0], spelling)), ("", "number", 1))
        is_implied = bool(match["article"]) or text.lower() == "one"
        number = _number(match["number"]) if match["number"] else 1
        yield Value(kind, number, text, start, unit, size, bool(match["working"]), is_implied)


def _number(written: str) -> float:
    total = part = 0.0
    for word in regex.findall(r"^-?[\d.]+|[a-z]+", unicodedata.normalize("NFKC", written).lower().replace(",", "")):
        if (scale := _SCALES.get(word.removesuffix("s"))) is None:
            part += NUMBERS.get(word, 0) if word.isalpha() else float(word)
        elif scale == 100:
            part = (part or 1) * scale
        else:
            total, part = total + (part or 1) * scale, 0
    return total + part

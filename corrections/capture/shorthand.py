"""Spells out the shorthand and mends the slips of hurried English, so that the rest can read it as a sentence."""

from collections.abc import Callable, Collection
from difflib import get_close_matches

import regex

from corrections.comparison import vocabulary

_WORDS = {
    short: long
    for long, shorts in {
        "weeks": "wks",
        "week": "wk",
        "hours": "hrs",
        "hour": "hr",
        "minutes": "mins",
        "years": "yrs",
        "year": "yr",
        "months": "mos mths mnths",
        "month": "mo mth",
        "night": "nt nite",
        "quarter": "qtr",
        "percent": "pct pc",
        "lakh": "lac lacs",
        "points": "pts",
        "characters": "chars",
        "business": "biz",
        "manager": "mgr",
        "customer": "cust",
        "people": "ppl",
        "please": "pls plz",
        "thanks": "thx thnx ty",
        "until": "til till",
        "through": "thru",
        "because": "bc cos coz cuz",
        "without": "w/o",
        "are": "r",
        "you": "u",
        "your": "ur",
        "them": "em",
        "must": "gotta",
        "anymore": "anymor",
        "it's": "its",
        "that's": "thats",
        "there's": "theres",
        "what's": "whats",
        "I": "i",
        "I'm": "im i'm",
        "I've": "ive",
        "you're": "youre",
        "they're": "theyre",
        "they've": "theyve",
        "Monday": "mon",
        "Tuesday": "tue tues",
        "Wednesday": "wed weds",
        "Thursday": "thu thur thurs",
        "Friday": "fri",
        "January": "jan",
        "February": "feb",
        "April": "apr",
        "August": "aug",
        "September": "sep sept",
        "October": "oct",
        "November": "nov",
        "December": "dec",
    }.items()
    for short in shorts.split()
}
_WORDS |= {f"{verb}nt": f"{verb}n't" for verb in "do does did is are was has have ca wo should could".split()}  # noqa: SIM905
_WORDS |= {word: word.title() for word in vocabulary.TIMES if word.endswith(("day", "ary", "ber", "il", "ne", "ly"))}
_WORDS |= {"march": "March", "august": "August", "weekday": "weekday"}
_UNITS = {"d": "days", "w": "weeks", "l": "lakh", "y": "years"}


def _weekend_day(match: regex.Match[str]) -> str:
    return "Saturday" if match[0].lower() == "sat" else "Sunday"


_PHRASES: list[tuple[str, str | Callable[[regex.Match[str]], str]]] = [
    ("[’`]", "'"),
    (r"[^\S\n]", " "),
    (r"(?<=\b(?:on|to|til+|until|not|and|every) |-)(s(?:at|un))\b|\b(s(?:at|un))(?= to |-| and | not )", _weekend_day),
    (r"\bany more\b", "anymore"),
    (r"(?<=\d)/-", ""),
    (r"\bw\.e\.f\.?", "wef"),
    (r"\brs\.(?=\d)", "Rs "),
    (r"\ba grand\b", "1,000"),
    (r"\bhalf-yearly\b", "every 6 months"),
    ("❌", "is wrong,"),
    (r"(?<=\b\d+)([dwly])\b", lambda match: f" {_UNITS[match[1].lower()]}"),
    (r"(?<=\b\d+)(?=(?:wks?|mos?|mths?|pct|pts|lacs?)\b)", " "),
    (r"(?<=[\p{L}\d])/(?=(?:nt|nite|night|mo|month|wk|week|yr|year|day|hr|hour|seat|user)\b)", " per "),
    (r"\b(\d+) ?([$€£₹])", r"\2\1"),
    (r"(?<=\d) in the morning", " am"),
    (r"(?<=\d) (?:in the (?:afternoon|evening|night)|at night)", " pm"),
    (r"(?<!a )\bquarter of an hour", "15 minutes"),
    (r"\b(\d+(?:st|nd|rd|th)?) (?:of )?may\b", r"\1 May"),
    (r"\s*(?:-+>|=>|→|(?<=\d\s*)>(?=\s*\W?\d))\s*", " -> "),
]
_WORD = regex.compile(r"\bw/o\b|\b[\p{L}']+\b")
_UNIT_WORDS = [word for word in vocabulary.PERIODS | vocabulary.TIMES | set(vocabulary.NUMBERS) if len(word) > 3]


def spelt_out(text: str) -> str:
    def long_form(match: regex.Match[str]) -> str:
        word = match[0]
        is_possessive = word == "its" and regex.search(r"\b(?:on|in|of|for|to|from|with) $", text[: match.start()])
        return word if is_possessive or (word.isupper() and len(word) > 1) else _WORDS.get(word.lower(), word)

    for pattern, replacement in _PHRASES:
        text = regex.sub(pattern, replacement, text, flags=regex.IGNORECASE)
    return _WORD.sub(long_form, text)


def respelt(text: str, context: Collection[str], is_word: Callable[[str], bool]) -> str:
    """Replaces each misspelt word with the one that it resembles among the words of `context`, or among the units."""
    known = {word.lower(): word for each in context for word in _WORD.findall(each)}

    def mended(match: regex.Match[str]) -> str:
        word = match[0]
        if len(word) < 4 or not word.islower() or "'" in word or word in known or is_word(word):
            return word
        alike = [each for each in (*_UNIT_WORDS, *known) if each[0] == word[0] and abs(len(each) - len(word)) < 2]
        swapped = [each for each in alike if sorted(each) == sorted(word) and sum(map(str.__ne__, each, word)) == 2]
        best = next(iter(swapped or get_close_matches(word, alike, n=1, cutoff=0.82)), word)
        return word if word.startswith(best) or best.startswith(word) else best

    return _WORD.sub(mended, text)

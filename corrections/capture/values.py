"""Puts the number, amount, time or date that a person gave in the place of the one that an entry has."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import regex

from corrections.capture.speech import Mention, Speech
from corrections.comparison import vocabulary
from corrections.comparison.inference import topic_words
from corrections.comparison.sentences import parts_of, sentences_of
from corrections.comparison.values import Value, values_in
from memgov.store.words import terms

MOST_VALUES = 30  # of a correction, and of an entry
ALSO = 3.5  # the score from which a second value is changed along with the first
_NAMED = ("weekday", "month", "code")
_IN_WORDS = {number: word for word, number in vocabulary.NUMBERS.items() if word not in ("once", "twice")}
_SCALE = "hundred|thousand|lakh|million|crore|billion"
_NUMBER_WORD = f"(?:{'|'.join(vocabulary.NUMBERS)}|{_SCALE})"
_NUMBER = regex.compile(
    rf"\d+(?:[.,]\d+)*(?:st|nd|rd|th)?(?: ?(?:k|{_SCALE})s?\b)?"
    rf"|\b(?:{_NUMBER_WORD}\b(?:(?: and)?[ -](?={_NUMBER_WORD}\b))?)+",
    regex.IGNORECASE,
)


@dataclass(frozen=True)
class Edit:
    """An edit is an entry's text as a correction would have it."""

    text: str
    score: float  # how surely the correction asks for it
    old: str  # the words that go
    mention: Mention  # of the words that come
    is_partial: bool = False  # the correction gives another value beside it, which the text lacks


@dataclass(frozen=True)
class _Swap:
    score: float
    old: Value
    new: Value
    mention: Mention


def swap_values(speech: Speech, entry: str, question: str) -> Edit | None:
    swaps = sorted(_swaps(speech, entry, question), key=lambda each: -each.score)
    if not swaps:
        return None
    made = _range_swaps(speech, entry, swaps[0]) or swaps[:1]
    for swap in swaps[1:] if len(made) == 1 else ():
        is_free = is_stated(swap.old) and all(swap.old != each.old and not swap.new.equals(each.new) for each in made)
        is_beside = swap.mention.clause == made[0].mention.clause and swap.old.kind in (swap.new.kind, "number")
        is_date = {swap.old.kind, made[0].old.kind} == {"number", "month"}
        is_labelled = terms(swap.mention.before)[-1:] == terms(entry[: swap.old.start])[-1:]
        is_labelled |= terms(swap.mention.after)[:1] == terms(entry[swap.old.start + len(swap.old.text) :])[:1] != []
        if is_free and (
            (is_beside and (is_date or is_labelled or swap.new.kind not in ("number", *_NAMED)))
            or swap.score >= ALSO + 2
        ):
            made.append(swap)
    text = entry
    for swap in sorted(made, key=lambda each: -each.old.start):
        text = with_replaced(text, swap.old.start, swap.old.text, written_like(swap.old, swap.new))
    best = swaps[0]
    is_one_day = best.old.kind == "weekday" and _range_around(best.old, entry) and best.mention.before.endswith("on ")
    is_partial = bool(is_one_day) or _leaves_out(speech, best.mention, text)
    return Edit(text, best.score, best.old.text, best.mention, is_partial) if text != entry else None


def _leaves_out(speech: Speech, mention: Mention, draft: str) -> bool:
    """Says whether the draft lacks a value or a rate that stands beside the new one, as in "6 pm on Sundays"."""
    kept = values_in(draft)
    rates = [each for each in kept if each.kind == "duration" and not is_stated(each)]
    for value, said in speech.values:
        if said.clause != mention.clause or said == mention or said.is_rejected or said.is_aside:
            continue
        is_other_rate = value.kind == "duration" and value.is_implied and said.start > mention.start and rates
        if (is_stated(value) or is_other_rate) and not any(_is_same(value, each) for each in kept):
            return True
    return False


def _range_around(value: Value, text: str) -> tuple[Value, Value] | None:
    for pair in pairwise(values_in(text)):
        between = text[pair[0].start + len(pair[0].text) : pair[1].start]
        if value in pair and between.strip() in ("to", "-", "\N{EN DASH}"):
            return pair
    return None


def _range_swaps(speech: Speech, entry: str, best: _Swap) -> list[_Swap]:
    """Replaces both ends of a range such as "3 to 5 days", if the correction gives one too."""
    old, new = _range_around(best.old, entry), _range_around(best.new, speech.text)
    if not (old and new) or (regex.search(r"\bfrom $", speech.text[: new[0].start]) and _is_same(new[0], best.old)):
        return []
    ends = [replace(best, old=before, new=after) for before, after in zip(old, new, strict=True)]
    return ends if all(each.old.kind == each.new.kind or _fit(each.old, each.new, entry) for each in ends) else []


def with_replaced(text: str, start: int, old: str, new: str) -> str:
    """Replaces words at a position, keeping the capital of a sentence and the article before them right."""
    before = text[:start]
    if regex.search(r"(?:^|[.!?]\s+|\n)$", before):
        new = new[:1].upper() + new[1:]
    article = "an" if regex.match(r"[aeiou]|8|1[18]\b", new, regex.IGNORECASE) and not new.startswith("one") else "a"
    before = regex.sub(r"\b([Aa])n? $", lambda match: f"{match[1]}{article[1:]} ", before)
    return before + new + text[start + len(old) :]


def _swaps(speech: Speech, entry: str, question: str) -> Iterator[_Swap]:
    held = [each for each in values_in(entry) if each.kind != "rate"][:MOST_VALUES]
    said, asked = speech.values[:MOST_VALUES], values_in(question)
    words, topic = ({word.stem for word in topic_words(each)} for each in (entry, f"{speech.text} {question}"))
    for old in held:
        repeats = [mention for value, mention in said if _is_same(value, old) and not mention.is_aside]
        standing = _standing(old, repeats, held) + _share_of_topic(old, entry, topic) - 3 * (not is_stated(old))
        for new, mention in said:
            if mention.is_rejected or mention.clause.is_unchanged or (fit := _fit(old, new, entry)) is None:
                continue
            if any(_is_same(new, each) and (each == old or new.kind == each.kind) for each in held):
                continue
            counts_things = new.kind == "number" and regex.match(r" \p{L}{3,}s\b", mention.after)
            if counts_things and old.kind in ("money", "percentage", "time"):
                continue
            nouns = terms(mention.after.partition(",")[0])[:2] if new.kind == "number" else []
            follows_same_word = terms(mention.before)[-1:] == terms(entry[: old.start])[-1:]
            score = standing + fit + mention.stress + (0.7 if follows_same_word else -3 * mention.is_aside)
            score += 0.5 * speech.tells_of_change - 1.5 * new.is_in(asked)
            score += 1 if words.intersection(nouns) else -0.5 * _is_noun_next(mention.after) * bool(nouns)
            yield _Swap(score - _distance(old, new) - 1.5 * (not (is_stated(new) or mention.stress)), old, new, mention)


def is_stated(value: Value) -> bool:
    """Says whether a value is meant as one, unlike the "a night" of "$40 a night"."""
    return (
        not value.is_implied or value.text.lower().startswith("half a") or value.text.endswith("th") > bool(value.unit)
    )


def _is_same(said: Value, held: Value) -> bool:
    if said.kind == "number" and held.kind == "time":
        return isinstance(held.number, float | int) and said.number in (held.number, held.number - 12)
    return said.equals(held)


def _standing(old: Value, repeats: list[Mention], held: list[Value]) -> float:
    """Scores a value of the entry by what the correction says of it. Said plainly, it may be only the setting."""
    if any(each.is_rejected for each in repeats):
        return 3
    if any(each.clause.confirms for each in repeats):
        return -5
    if not repeats:
        return 0
    return -2 if sum(map(is_stated, held)) > 1 or any(each.stress for each in repeats) else 0.5


def _share_of_topic(old: Value, entry: str, topic: set[str]) -> float:
    """Scores a value by whether the correction is about its part of the entry, where the entry has several."""

    def shared(text: str) -> int:
        return len(topic & {word.stem for word in topic_words(text)})

    parts = [part for sentence in sentences_of(entry) for part in parts_of(sentence) if values_in(part)]
    own = max((shared(part) for part in parts if old.text.rstrip(".") in part), default=0)
    return -min(max(map(shared, parts), default=0) - own, 2)


def _fit(old: Value, new: Value, entry: str) -> float | None:
    """Scores how well one value can stand for another, or returns None if it cannot."""
    if old.kind == new.kind:
        return 1.5 if old.kind == "number" else 2 + (old.unit == new.unit)
    if {old.kind, new.kind} == {"money", "weight"} and "pounds" in old.unit + new.unit:
        return 2
    if new.kind == "code" and old.kind == "number":
        return 0.5 if regex.fullmatch(r"v\d+", str(new.number)) else None
    if old.kind == "number" and new.unit and not new.is_implied:  # "ten days" can stand for the six of "six study days"
        return 2 if terms(new.text)[-1] in terms(entry[old.start :])[:4] else None
    if new.kind != "number" or old.kind in _NAMED or not is_stated(old):
        return None
    return None if old.kind == "time" and not 0 < float(new.number) <= 24 else 1.5


def _is_noun_next(text: str) -> bool:
    return bool((match := regex.match(r" \p{L}+", text)) and topic_words(match[0]))


def _distance(old: Value, new: Value) -> float:
    """Returns a cost that grows with the size of the change. A rule may go from 30 days to 45, and seldom to 3,000."""
    if isinstance(old.number, str) or isinstance(new.number, str):
        return 0
    if old.kind == "time":
        return abs(_hour(old, new) - old.number) / 6
    ratio = abs(new.number * (new.size / old.size if new.kind == old.kind else 1) or 1) / abs(old.number or 1)
    return min(abs(math.log(ratio)), 4)


def _hour(old: Value, new: Value) -> float:
    """Returns the new time of day. A bare "4" is whichever of 04:00 and 16:00 is nearer to the old time."""
    hour = float(new.number) or 24.0 * (float(old.number) > 12)
    is_open = hour <= 12 and (new.kind == "number" or not regex.search(r"^0|[a-z]", new.text, regex.IGNORECASE))
    return min((hour % 12, hour % 12 + 12), key=lambda each: abs(each - float(old.number))) if is_open else hour


def written_like(old: Value, new: Value) -> str:
    """Writes the new value as the entry writes the old one."""
    if old.kind in ("weekday", "month") and not new.is_implied:
        return str(new.number).title() + "s" * (old.text.endswith("s") and old.kind == "weekday")
    if isinstance(new.number, str):
        return new.text if old.kind == new.kind else new.number.lstrip("v")
    if old.kind == "time":
        return _time_like(old.text, _hour(old, new))
    number = _NUMBER.search(old.text)
    if number is None and not old.unit and _NUMBER.search(new.text):  # "the fifth" becomes "the 10th"
        return _number_like("1st", new.number) if old.text.endswith("th") else new.text
    has_other_unit = new.kind == old.kind and (new.unit != old.unit or new.is_working > old.is_working)
    if number is None or (has_other_unit and (new.is_implied or "-" not in old.text[number.end() :])):
        own = _NUMBER.search(new.text)
        return new.text if own or new.kind != "duration" else regex.sub(r"^(?:an?|per|each|every) ", _a(old), new.text)
    written = _number_like(number[0], new.number)
    if has_other_unit:  # "a 14-day trial" becomes "a 3-week trial"
        return f"{written}-{new.text.split()[-1].removesuffix('s')}"
    unit = old.text[number.end() :]
    if regex.search(r" (?!per |ms|[kmg]bps)\p{L}{3,}$", unit) and not unit.endswith(("percent", "cent", "feet", "min")):
        unit = unit.removesuffix("s") + "s" * (new.number != 1)
    return old.text[: number.start()] + written + unit


def _a(old: Value) -> str:
    return "every " if old.is_implied else "1 " if regex.search(r"\d", old.text) else "one "


def _number_like(old: str, number: float) -> str:
    if number == int(number) and not regex.search(r"\d", old) and 0 <= number < 100:
        tens, ones = divmod(int(number), 10)
        return _IN_WORDS.get(int(number)) or f"{_IN_WORDS[tens * 10]}-{_IN_WORDS[ones]}"
    if (scale := regex.search(rf" ?(?:k|{_SCALE})$", old)) and number >= (size := _size_of(scale[0])):
        return f"{number / size:g}{scale[0]}"
    if regex.search(r"\d(?:st|nd|rd|th)$", old):
        ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if int(number) % 100 // 10 == 1 else int(number) % 10, "th")
        return f"{int(number)}{ending}"
    grouping = "" if regex.fullmatch(r"\d{4,}", old) else ","
    if number == int(number) and not regex.search(r"\.\d\d$", old):
        return f"{int(number):{grouping}}"
    return f"{number:{grouping}.2f}" if round(number, 2) == number and "." not in old[-2:] else f"{number:{grouping}g}"


def _size_of(scale: str) -> float:
    return float(values_in(f"1{scale}")[0].number)


def _time_like(old: str, hour: float) -> str:
    hours, minutes = divmod(round(hour * 60), 60)
    if regex.fullmatch(r"\d\d?:\d\d", old):
        return f"{hours:0{old.index(':')}}:{minutes:02}"
    clock = f"{(hours - 1) % 12 + 1}" + (f":{minutes:02}" if minutes or ":" in old else "")
    half = match[0] if (match := regex.search(r" ?[ap]\.?m\.?$", old, regex.IGNORECASE)) else " pm"
    letter = "p" if hours % 24 >= 12 else "a"
    return clock + regex.sub("[apAP]", lambda found: letter if found[0].islower() else letter.upper(), half)

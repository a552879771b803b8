"""Turns a rule into a question that a person would ask of it. The patterns are English."""

import regex

from corrections.comparison.inference import topic_words
from corrections.comparison.sentences import clauses_of
from corrections.comparison.statement import Statement
from corrections.comparison.values import values_in

_ASKS = {
    "duration": "How long",
    "money": "How much",
    "percentage": "How much",
    "size": "How much",
    "weight": "How much",
    "time": "When",
    "weekday": "When",
    "month": "When",
}
_SUBJECT = (
    r"(?!(?:if|when|after|before|once|unless|for|on|in|there|it|they)\b)(?:only )?(?P<subject>(?:[^\s,:]+ ){1,7}?)"
)
_WITH_AUXILIARY = regex.compile(
    rf"{_SUBJECT}(?P<verb>is|are|can|may|must|should|will|do|does)(?:not|n?['’]t| not| never)? (?P<rest>.+)", regex.I
)
_VERBS = "|".join(
    """have cost take need require last expire get include start begin open close run end allow accept offer use pay
    cover go earn lapse lock provide save receive qualify give keep charge ship prefer want like work live cancel
    post approve handle arrive renew count hold""".split()  # noqa: SIM905
)
_ORDERS = "|".join(
    """escalate send tell ask offer check confirm verify record enter file report refer warn use charge give decline
    forward route log call quote book submit mention keep""".split()  # noqa: SIM905
)
_WITH_VERB = regex.compile(rf"{_SUBJECT}(?P<verb>{_VERBS})(?P<ending>e?s)? (?P<rest>.+)", regex.I)
_ORDER = regex.compile(
    r"(?:(?:always|never|do not|don['’]t) (?P<rest>.+))"
    rf"|(?P<rest>(?:\p{{L}}+(?<!s) (?:an?|the|every|all|any|each|no)"
    rf"|(?:{_ORDERS})(?! (?:\S+ ){{0,2}}(?:is|are) )) .+)",
    regex.I,
)
_LEAD_IN = regex.compile(
    r"(?:\b(?:for|after|within|at|on|by|of|from|to|up|until|least|most|over|under|above|below|every|an?|the|only) )*$"
)


def question_about(rule: str) -> str | None:
    """Returns a question that one sentence answers, or None if it is too short to ask about."""
    sentence = clauses_of(rule.strip())[0].rstrip(".!? ")
    if len(words := topic_words(sentence)) < 2 or not Statement(sentence).is_latin:
        return None
    if match := _ORDER.fullmatch(sentence):
        return _asked("should", "I ", _lowered(match["rest"]))
    if match := _WITH_AUXILIARY.fullmatch(sentence):
        return _asked(match["verb"].lower(), _lowered(match["subject"]), match["rest"])
    if match := _WITH_VERB.fullmatch(regex.sub(r"\bhas\b", "haves", sentence)):
        return _asked(
            "does" if match["ending"] else "do", _lowered(match["subject"]), f"{match['verb']} {match['rest']}"
        )
    values = [each for each in values_in(sentence) if not each.is_implied]
    topic = _LEAD_IN.sub("", sentence[: values[0].start]) if values and len(words) > 3 else sentence
    opening = " ".join((topic if topic_words(topic)[1:] else sentence).split()[:8])
    return f"What is the rule on “{_LEAD_IN.sub('', opening + ' ').strip()}”?"


def _asked(verb: str, subject: str, rest: str) -> str:
    """Puts the verb first. Where the rest gives a value, the question asks for it and stops there."""
    value = next((each for each in values_in(rest) if not each.is_implied), None)
    before = _LEAD_IN.sub("", rest[: value.start]).strip() if value else rest
    if value and not before and verb in ("is", "are"):
        return f"{'When' if _ASKS.get(value.kind) == 'When' else 'What'} {verb} {subject.strip()}?"
    if value and value.kind in _ASKS and len(before.split()) <= 2 and not before.endswith("s"):
        is_deadline = value.kind == "duration" and regex.search(r"(?:after|within|until) $", rest[: value.start])
        tail = regex.match(r" (?:for|when|if|to) .*|", rest[value.start + len(value.text) :])
        asks = "When" if is_deadline else _ASKS[value.kind]
        return f"{asks} {verb} {f'{subject}{before}'.strip()}{tail[0] if tail else ''}?"
    counted = value and regex.fullmatch(r" (\p{L}+s)\b(.*)", rest[value.start + len(value.text) :])
    if value and counted and value.kind == "number" and len(before.split()) <= 2:
        return f"How many {counted[1]} {verb} {subject}{before}{counted[2]}?"
    return f"{verb.title()} {subject}{rest}?"


def _lowered(text: str) -> str:
    """Takes the capital off the first word, unless its shape or its neighbour suggests a name."""
    first, _, rest = text.partition(" ")
    is_name = first == "I" or not first[1:].islower() or (rest[:1].isupper() and first not in ("The", "An", "Each"))
    return text if is_name and first != "A" else text[0].lower() + text[1:]

"""Changes a name or a noun of an entry, or turns its rule round, as a correction asks."""

from collections.abc import Callable, Iterator

import regex

from corrections.capture.speech import Mention, Speech
from corrections.capture.values import Edit, with_replaced
from corrections.comparison import vocabulary
from corrections.comparison.inference import topic_words
from corrections.comparison.values import values_in
from memgov.store.words import terms

LONGEST_PHRASE = 4  # words
ALIKE = 0.33  # the cosine from which an ordinary word names the same kind of thing as another
_TALK = frozenset(
    """
    wrong right old outdated incorrect actually really should say says said go goes going went use please thanks
    mate lol ok okay nope nah sorry ffs fyi btw useless bot idiot days nowadays since rather stop quit telling saying
    fine called it's that's they're there's we're you're what because until same think sure definitely def instead yes
    """.split()  # noqa: SIM905
)
_NOT_IN_PHRASE = vocabulary.FUNCTION_WORDS | vocabulary.NEGATIONS | vocabulary.CHANGES | _TALK
_JOINERS = ("of", "and", "&")  # which may stand inside a name
_IS_WRONG = regex.compile(r" (?:is|are) (?:wrong|incorrect|out|old)")  # this names the topic as often as the fault
_TOKEN = regex.compile(r"[\p{L}][\p{L}\d]*(?:[-.'](?!s\b)[\p{L}\d]+)*|[^\s]")
_PERMITS = r"allow\w*|accept\w*|permit\w*|tak(?:e|en|ing)|offer\w*|available|possible|fine|ok(?:ay)?|eligible|supported"
_REQUIRES = r"need\w*|requir\w*|ha(?:ve|s) to|mandatory|necessary|must"
_NEGATED = regex.compile(
    r"\b(?:(?:do|does)(?: not|n['’]t) |no longer |never |non-|not |no (?=\p{L}))|(?<=can)(?:not|['’]t)|n['’]t", regex.I
)
_OPENING_NO = regex.compile(r"^\W*no (?=(?:it|we|they|you|that|those|the)\b)", regex.I)
_AUXILIARY = regex.compile(r"\b(?:is|are|can|may|must|will|should)\b")


def _phrases(text: str) -> Iterator[tuple[int, str]]:
    """Yields each run of up to four words that could name a thing, with its position."""
    spoken_for = {at for each in values_in(text) for at in range(each.start, each.start + len(each.text))}
    tokens = list(_TOKEN.finditer(text))[:200]

    def is_naming(token: regex.Match[str]) -> bool:
        word = token[0].lower()
        return (
            word[0].isalpha() and word not in _NOT_IN_PHRASE and "n't" not in word and token.start() not in spoken_for
        )

    for first, opening in enumerate(tokens):
        for last, token in enumerate(tokens[first : first + LONGEST_PHRASE] if is_naming(opening) else (), first):
            if is_naming(token):
                yield opening.start(), text[opening.start() : token.end()]
            elif (
                not (token[0] in _JOINERS and opening[0].istitle() and tokens[last + 1 :][:1])
                or not tokens[last + 1][0].istitle()
            ):
                break


def _is_whole(start: int, phrase: str, text: str, is_part: Callable[[str], bool]) -> bool:
    """Says whether a phrase has no neighbour that belongs to it, as "Risk Unit" has in "the Fraud Risk Unit"."""
    before = regex.search(r"(?<=\S )(\p{L}+)(?: of| and)? $", text[:start])
    after = regex.match(r"(?: of| and)? (\p{L}+)", text[start + len(phrase) :])
    return not any(each and is_part(each[1]) for each in (before, after))


def swap_words(
    speech: Speech, entry: str, asked: str, is_word: Callable[[str], bool], cosine: Callable[[str, str], float]
) -> Edit | None:
    """Finds the likeliest pair of a phrase of the entry and a phrase of the correction that should take its place."""
    held, topic = set(terms(entry)), set(terms(asked))
    said = [Mention(phrase, start, speech) for start, phrase in _phrases(speech.text)]
    rejected = {" ".join(terms(each.text)) for each in said if each.is_rejected and not _IS_WRONG.match(each.after)}
    whole = " ".join(terms(entry))
    rejected -= {each for each in rejected for other in rejected if other != each and each in other and other in whole}
    repeated = {" ".join(terms(each.text)) for each in said}

    def is_name(start: int, phrase: str, text: str) -> bool:
        is_first = bool(regex.search(r"(?:^|[.!?]\s+)$", text[:start]))
        words = [word for word in phrase.split() if word not in _JOINERS]
        has_capitals = all(word[0].isupper() for word in words) and (len(words) > 1 or not is_first)
        is_coined = text != entry and len(phrase) > 4 and " " not in phrase and not is_word(phrase.lower())
        return has_capitals or is_coined or bool(regex.fullmatch(r"\p{Lu}\p{Ll}+\p{Lu}\w+", phrase))

    def is_new(word: str) -> bool:
        return word.lower() not in _NOT_IN_PHRASE and not set(terms(word)) <= held

    best = None
    for start, old in _phrases(entry):
        key = " ".join(terms(old))
        is_named = is_name(start, old, entry) and _is_whole(start, old, entry, str.istitle)
        for new in said:
            words = [word for word in new.text.split() if word not in _JOINERS]
            own = list(filter(is_new, words))
            if not own or new.is_rejected or new.clause.confirms or new.is_aside:
                continue
            has_same_head = len(words) > 1 and len(old.split()) > 1 and terms(old)[-1] == terms(new.text)[-1]
            is_new_name = is_name(new.start, new.text, speech.text)
            if not (key in rejected or has_same_head or (is_named and (is_new_name or new.stress))):
                continue
            is_plain = not is_new_name and len(words) == 1
            if is_plain and not has_same_head and cosine(old, new.text) < ALIKE:
                continue
            score = new.stress + (2.5 if key in rejected else -2 * (key in repeated)) + 1.5 * has_same_head
            score += 2 * (is_named and is_new_name) + 3 * (cosine(old, new.text) - 0.3) - 0.5
            score += terms(new.before)[-1:] == terms(entry[:start])[-1:] not in ([], ["the"], ["a"])
            score += 0.5 * speech.tells_of_change - (new.before.lower().endswith("no ") and not new.stands_alone)
            score += 0.3 * len(old.split()) * (key in rejected)
            score -= 1.5 * sum(set(terms(word)) <= topic for word in own) / len(own)
            score -= 0.6 * (len(words) - len(own) - has_same_head) + 0.2 * abs(len(words) - len(old.split())) * (
                not is_new_name
            )
            score += 0.5 * (len(own) > 1 and is_named)
            score -= not _is_whole(new.start, new.text, speech.text, str.istitle if new.text.istitle() else is_new)
            score -= bool(regex.search(r"\b(?:an?|the|its) \p{Lu}+ $", new.before))  # "the LLP agreement" is one phrase
            if best is None or score > best[0]:
                best = (score, start, old, new)
    if best is None:
        return None
    score, start, old, new = best
    written = new.text.title() if new.text.islower() and old[0].isupper() and (start or old.istitle()) else new.text
    return Edit(with_replaced(entry, start, old, written), score, old, new)


def turn_round(speech: Speech, entry: str) -> Edit | None:
    """Takes the "not" out of a rule that the correction affirms, or puts one into a rule that it denies."""
    held = {word.stem for word in topic_words(entry)}
    is_denied = bool(_NEGATED.search(entry))
    switch = regex.search(r"(?<=\b(?:is|are|turned|switched) )(?:on|off)\b", entry)
    for clause in speech.clauses:
        text, mention = clause.text, Mention(clause.text, clause.start, speech)
        if switch and regex.search(
            rf"(?:is|are|it's) {(other := 'on' if switch[0] == 'off' else 'off')}\b", text, regex.I
        ):
            return Edit(with_replaced(entry, switch.start(), switch[0], other), 4, switch[0], mention)
        shared = len(held & {word.stem for word in topic_words(text)})
        permits = regex.search(
            rf"\b(?:{_PERMITS}|{_REQUIRES}|can|can't|cannot|(?:we|they|it) (?:do|does)(?:n't| not)?)\b", text, regex.I
        )
        denies = bool(_NEGATED.search(_OPENING_NO.sub("", text)) or regex.search(r"\b(?:stopped|banned)\b", text))
        has_other_value = any(
            not (value.is_implied or said.is_aside or value.is_in(values_in(entry))) for value, said in speech.values
        )
        if denies == is_denied or has_other_value or not (permits or shared > 1) or len(_NEGATED.findall(entry)) > 1:
            continue
        is_stressed = regex.search(r"\b(?:now|anymore|no longer|we do|they do|it does|actually|since)\b", text, regex.I)
        score = 1 + bool(permits) + bool(is_stressed) + bool(permits and is_stressed) + min(shared, 3) / 2
        if regex.match(r"(?:\w+ ){1,2}and ", entry) and shared < 2:  # it may hold for only one of the two
            continue
        if turned := _affirmed(entry) if is_denied else _denied(entry):
            return Edit(turned, score, "", mention)
        if (
            shared > 1 and speech.is_general and not speech.values
        ):  # the rule cannot be turned by one word, so it takes theirs
            return Edit(speech.statement, score - 1, entry, mention)
    return None


def _affirmed(entry: str) -> str | None:
    match = _NEGATED.search(entry)
    assert match
    if regex.search(r"\b(?:unless|until|without|except|yet|even)\b|;", entry):
        return None  # the rest of the rule would no longer make sense
    rest = entry[match.end() :]
    if match[0].lower().startswith("does"):
        return f"{entry[: match.start()]}does {rest}"
    if match.start() == 0 and match[0].lower() == "no ":
        return None
    return f"You may {rest}" if match.start() == 0 and not match[0].endswith("-") else entry[: match.start()] + rest


def _denied(entry: str) -> str | None:
    if values_in(entry) or regex.search(r"\b(?:only|unless|until|if|and|but)\b|[;.] ", entry):
        return None
    if match := _AUXILIARY.search(entry):
        return entry[: match.end()] + ("not" if match[0] == "can" else " not") + entry[match.end() :]
    return f"We do not {entry[3:]}" if entry.startswith("We ") else None

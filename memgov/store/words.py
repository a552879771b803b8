import threading
import unicodedata
from itertools import pairwise

import regex
import Stemmer

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUNS = regex.compile(rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)", regex.VERSION1)
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}]\p{Mn}*)\p{Mn}")
# A version, an address or a name with hyphens, such as 2.1.10, 10.0.1.2 or billing-api.
_IDENTIFIER = regex.compile(r"(?<![a-z\d])[a-z\d]++(?:[._:/-][a-z\d]++)++")
_SCRIPTS = {
    "hindi": regex.compile(r"\p{Devanagari}"),
    "arabic": regex.compile(r"\p{Arabic}"),
    "russian": regex.compile(r"\p{Cyrillic}"),
}
_local = threading.local()  # a stemmer is not safe to share between threads


def terms(text: str) -> list[str]:
    found, stemmer = [], _stemmer("english")
    for unspaced, word in _RUNS.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            found.append(stemmer.stemWord(word))
        else:  # with no spaces to go by, each character and each pair of neighbours is a term
            found += [*unspaced, *map("".join, pairwise(unspaced))]
    return found


def search_terms(text: str) -> list[str]:
    """Returns `terms` as a search needs them: with no accents, stemmed by their script, and with identifiers whole."""
    plain = unaccented(text)
    return [*map(_stemmed_by_script, terms(plain)), *_IDENTIFIER.findall(plain)]


def unaccented(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).casefold()
    return plain if plain.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", plain))


def is_code(term: str) -> bool:
    """Says whether a term is an identifier with a digit, such as a version or an address."""
    return bool(_IDENTIFIER.fullmatch(term)) and any(map(str.isdigit, term))


def _stemmed_by_script(term: str) -> str:
    language = None if term.isascii() else next((name for name, script in _SCRIPTS.items() if script.match(term)), None)
    return _stemmer(language).stemWord(term) if language else term


def _stemmer(language: str) -> Stemmer.Stemmer:
    if not hasattr(_local, language):
        setattr(_local, language, Stemmer.Stemmer(language))
    return getattr(_local, language)


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())

import threading
import unicodedata
from itertools import pairwise

import regex
import Stemmer

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUNS = regex.compile(rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)", regex.VERSION1)
_local = threading.local()  # a stemmer is not safe to share between threads


def terms(text: str) -> list[str]:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english")
    found = []
    for unspaced, word in _RUNS.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            found.append(_local.stemmer.stemWord(word))
        else:  # with no spaces to go by, each character and each pair of neighbours is a term
            found += [*unspaced, *map("".join, pairwise(unspaced))]
    return found


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())

"""Undoes the disguises that leave a value readable to a person, so that the patterns need only know ASCII."""

import unicodedata
from array import array
from collections.abc import Iterator, Sequence

import regex

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


def readings(text: str) -> Iterator[tuple[str, Sequence[int]]]:
    """Yields plain forms of the text, each with the original offset of every one of its characters."""
    if text.isascii():
        yield text, range(len(text))
        return
    characters = set(text)
    invisible = {character for character in characters if _INVISIBLE.match(character)}
    table = {ord(character): _plain(character) for character in characters}
    # An invisible character may stand between a word and a value, or inside the value, so both are tried.
    yield text.translate(table | dict.fromkeys(map(ord, invisible), " ")), range(len(text))
    if invisible:
        origin = array("L", (offset for offset, character in enumerate(text) if character not in invisible))
        yield text.translate(table | dict.fromkeys(map(ord, invisible), "")), origin


def _plain(character: str) -> str:
    """Returns a character's plain form, which is always one character so that offsets hold."""
    category = unicodedata.category(character)
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if category == "Pd" or character == "\N{MINUS SIGN}":
        return "-"
    if character in "\u201c\u201d":
        return '"'
    if character in "\u2018\u2019":
        return "'"
    if category == "No":  # a footnote mark is not one more digit
        return character
    folded = unicodedata.normalize("NFKC", character)
    return folded if len(folded) == 1 else character

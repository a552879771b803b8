"""Finds payment cards, bank accounts and government ids by shape, python-stdnum's check and the words around them."""

import re
from collections.abc import Iterator
from functools import cache

from stdnum import iban, luhn, numdb
from stdnum.in_ import aadhaar, pan
from stdnum.us import ssn

from memgov.core.scanning.context import Span, before, is_reference, near

_START = r"(?=\d)(?<![A-Za-z0-9])(?<!\d\.)"  # not inside a word, nor the decimals of another number
_END = r"(?![A-Za-z0-9]|\.\d)"

# A lookahead, so that a year before the card does not use up its first groups.
_CARD = re.compile(
    rf"{_START}(?=(\d{{12,19}}|\d{{4}}([ .-]| - |  )"
    rf"(?:\d{{6}}\2\d{{4,5}}|\d{{4}}\2\d{{4}}(?:\2\d{{1,4}}){{0,2}}))"
    rf"(?:{_END}|(?<= \d{{4}})(?=[A-Za-z]{{2}})))"  # one in spaced groups may run into the next word
)
_CARD_WORDS = re.compile(
    r"(?<![a-z])(?:cards?|cc|ccn|credit|debit|visa|mastercard|amex|maestro|rupay|cvv|cvc|pan)(?![a-z])", re.IGNORECASE
)
_CARD_LABEL = re.compile(r"(?:cards?|cc)(?:[ _-]?id)?\W{1,4}\Z", re.IGNORECASE)
_ISSUED = re.compile(
    r"""4\d{12}(?:\d{3}){0,2}                          # Visa
      | (?:5[0-8]|2[2-7]|6\d|35|8[12])\d{14}           # Mastercard, Mir, Maestro, Discover, UnionPay, JCB, RuPay
      | (?:62|35)\d{17}                                # UnionPay, JCB
      | 3[47]\d{13}                                    # American Express
      | 3[0689]\d{12}                                  # Diners Club
    """,
    re.VERBOSE,
)
_ANY_ISSUER = re.compile(r"[3-689]|2[1-7]|1800|0604")  # which leaves out epoch times and run-together dates

_IBAN = re.compile(r"(?<![A-Za-z0-9])([A-Za-z]{2})\d\d")
_SSN = re.compile(rf"{_START}(?<!\d-)\d{{3}}([ .-]?)\d\d\1\d{{4}}{_END}(?!-\d)")
_SSN_WORDS = re.compile(r"(?<![a-z])(?:ssn|ss#|itin|social[ _-]security|my social)(?![a-z])", re.IGNORECASE)
_AADHAAR = re.compile(rf"{_START}(?<!\d{{4}}[ -])[2-9]\d{{3}}([ -]?)\d{{4}}\1\d{{4}}{_END}(?![ -]\d{{4}})")
_AADHAAR_WORDS = re.compile(r"aa?dhaa?r|uidai|आधार", re.IGNORECASE)
_PAN = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]{5}\d{4}[A-Za-z](?![A-Za-z0-9])")
_PAN_LABEL = re.compile(r"(?:(?<![a-z])pan|पैन)(?:[ _](?:card|number|no|is)){0,3}\W{1,4}\Z", re.IGNORECASE)


def payment_cards(text: str) -> Iterator[Span]:
    for match in _CARD.finditer(text):
        separator = match[2] or " "
        groups = match[1].split(separator)
        # A short last group may be an expiry month or a security code, and a fifth of four digits is never the card's.
        for count in (5, 4) if len(groups) == 5 else (len(groups),):
            span = match.start(), match.start() + len(separator.join(groups[:count]))
            if _is_card("".join(groups[:count]), text, span):
                yield span
                break


def _is_card(digits: str, text: str, span: Span) -> bool:
    if len(digits) > 19 or not _ANY_ISSUER.match(digits) or not luhn.is_valid(digits):
        return False
    issued = bool(_ISSUED.fullmatch(digits))
    if is_reference(text, span[0]):  # talk of cards nearby is not enough: "the card for order ..."
        grouped = span[1] - span[0] > len(digits)
        return issued and (grouped or before(text, span[0], _CARD_LABEL))
    return issued or near(text, span, _CARD_WORDS)


def ibans(text: str) -> Iterator[Span]:
    for start in _IBAN.finditer(text):
        shape = _iban_shape(start[1].upper())
        if shape and (match := shape.match(text, start.start())) and iban.is_valid(match[0], check_country=False):
            yield match.span()


@cache
def _iban_shape(country: str) -> re.Pattern[str] | None:
    """Returns the pattern of a country's IBANs. Their fixed length says where a spaced one ends."""
    layout = numdb.get("iban").info(country)[0][1].get("bban")
    if not layout:
        return None
    length = sum(map(int, re.findall(r"\d+", layout)))
    return re.compile(rf"....(?:[ .-]?[A-Za-z0-9]){{{length}}}(?![A-Za-z0-9])")


def ssns(text: str) -> Iterator[Span]:
    for match in _SSN.finditer(text):
        digits, dashed = re.sub(r"\D", "", match[0]), match[1] == "-"
        named, unlabelled = near(text, match.span(), _SSN_WORDS), not is_reference(text, match.start())
        possible = ssn.is_valid(digits) or (named and len(set(digits)) > 1)  # a taxpayer's ITIN fails the check
        # Any two will do of: its usual grouping, its name nearby, and no other label. So too for an Aadhaar number.
        if possible and dashed + named + unlabelled >= 2:
            yield match.span()


def aadhaars(text: str) -> Iterator[Span]:
    for match in _AADHAAR.finditer(text):
        if not aadhaar.is_valid(match[0]):
            continue
        if bool(match[1]) + near(text, match.span(), _AADHAAR_WORDS) + (not is_reference(text, match.start())) >= 2:
            yield match.span()


def pans(text: str) -> Iterator[Span]:
    for match in _PAN.finditer(text):
        if before(text, match.start(), _PAN_LABEL) or (
            match[0].isupper() and pan.is_valid(match[0]) and not is_reference(text, match.start())
        ):
            yield match.span()

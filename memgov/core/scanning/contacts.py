import re
from collections.abc import Iterator

import phonenumbers

from memgov.core.scanning.context import Span, before, is_reference

_LETTER = r"A-Za-z0-9\u00c0-\u024f\u0370-\u052f"  # scripts that put a space between an address and the next word
_EMAIL = re.compile(
    rf"(?<![{_LETTER}])[{_LETTER}_][{_LETTER}_.%+'-]{{0,63}}+@(?:[{_LETTER}-]{{1,63}}+\.){{1,8}}[A-Za-z]{{2,24}}"
    rf"(?![{_LETTER}])"
)
_NOT_A_MAILBOX = re.compile(r"^git@|@\d+x\.(?:png|jpe?g|gif|webp|svg)$|@v?\d+\.\d+\.|\.(?:service|socket|timer)$")
# Reserved for examples by RFC 2606, and senders that nobody reads.
_NOBODYS = re.compile(
    r"[@.]example\.(?:com|net|org)$|\.(?:example|test|invalid|localhost)$|^(?:do[._-]?)?not?[._-]?reply[@+]"
    r"|[@.]noreply\.|^your?(?:[._-]?(?:name|email))?@|@your[_-]?(?:domain|company)\.",
    re.IGNORECASE,
)
_REMOTE_LOGIN = re.compile(r"(?:://(?:[^\s/@]*:)?|\b(?:ssh|sftp)(?: -\w(?: \S+)?){0,3} )\Z")
_REMOTE_PATH = re.compile(r":[~/]|:[\w.-]{1,64}/")

_PHONE = re.compile(
    r"""(?=[\d+(])(?<![A-Za-z0-9_+])(?<!\d[.,:/-])
        (?P<number> (?:\(?\+\ ?)? (?:\(?\d{1,4}\)[ .-]?)? \d+ (?:(?:[ .-]?\(\d{1,4}\)[ .-]?|[ .-])\d+)* )
        (?:\ ?(?:x|ext\.?)\ ?\d{1,6})?""",
    re.VERBOSE,
)
_CONTINUATION = re.compile(r"[A-Za-z_%]|[:,/]\d{1,3}\b")  # so its last group belongs to a word, a time or a date
_NOT_A_PHONE = re.compile(
    r"""(?:19|20)\d\d([ .-])[01]?\d\1[0-3]?\d(?:\ .*|[.-]\d+)?  # dates
      | [0-3]?\d([ .-])[0-3]?\d\2(?:19|20)\d\d(?:\ .*)?
      | (?:19|20)\d\d(?:[01]\d[0-3]\d(?:[-.]?\d{4,6})?|(?:[ -](?:19|20)\d\d)+)
      | [012]\d[0-5][05]-[012]\d[0-5][05] | \d?\d\.\d\d-\d?\d\.\d\d  # opening hours
      | 1[4-9]\d{8}(?:\d{3})?                                   # epoch times
      | \d{1,3}(?:\.\d{1,3}){3} | \d+\.\d(?:\.\d+){1,2} | [1-9]\d?\.\d\d\.\d+  # IP addresses and versions
      | \+?\d+\.(?:\d{1,2}|\d{5,6}) | \+?[1-9]\d{0,2}(?:[ .]?\d{3})?(?:[ .]?000){2,} | \d+00-\d+00  # amounts
    """,
    re.VERBOSE,
)
_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1[ .-]?)?(?:\([2-9]\d\d\)[ -]?\d{3}[ .-]|[2-9]\d\d([.-])\d{3}\1)\d{4}")
_LINKING_WORDS = r"(?:\W{1,3}(?:me|us|him|her|them|my|our|his|their|the|is|was|at|on|to|via|number|no|registered)\b)"
_NAMED = re.compile(
    r"(?:(?<![a-z])(?:(?:tele|cell)?phone|tel|ph|mobile|mob|cell|fax|landline|hotline|helpline|whatsapp|dial|msisdn"
    r"|(?:my|his|her|their|contact)[ _]number|tel[eé]fono|telefone?|téléphone|телефон)|फ़?ोन|मोबाइल|电话|電話|手机)"
    rf"(?:_?number|_no)?{_LINKING_WORDS}{{0,4}}\W{{0,5}}\Z|\b(?:desk|office|home|work):\s{{0,3}}\Z",
    re.IGNORECASE,
)
_HINTED = re.compile(
    r"\b(?:call|ring|rang|text|sms|messag|contact|reach|answer)(?:e|e?s|ed|ing|able)?"
    rf"(?:(?: [\w']+){{1,2}} (?:at|on)|{_LINKING_WORDS}{{0,4}})\W{{1,3}}\Z",
    re.IGNORECASE,
)
_NAMED_AFTER = re.compile(r"[ -]{1,3}\(?(?:office|fax|mobile|cell|home|work|phone)\b(?! [a-z])", re.IGNORECASE)
_TRUNK_ZERO = re.compile(r"\(?0[1-9]\d{0,4}[ .)-]")  # how most countries write an area code at home


def emails(text: str) -> Iterator[Span]:
    if "@" not in text:
        return
    for match in _EMAIL.finditer(text):
        remote = before(text, match.start(), _REMOTE_LOGIN) or _REMOTE_PATH.match(text, match.end())
        if not remote and not (_NOT_A_MAILBOX.search(match[0]) or _NOBODYS.search(match[0])):
            yield match.span()


def phones(text: str) -> Iterator[Span]:
    for match in _PHONE.finditer(text):
        number, (start, end) = match["number"], match.span()
        if _CONTINUATION.match(text, end):
            number = number.rpartition(" ")[0]
            end = start + len(number)
        if _is_phone(number, text, (start, end)):
            yield start, end
        elif len(number) > 12:  # perhaps a number that needs no introduction, beside some other number
            for inner in _NORTH_AMERICAN.finditer(text, start, end):
                apart = inner.start() == start or text[inner.start() - 1] == " "
                if apart and (inner.end() == end or text[inner.end()] == " ") and not is_reference(text, inner.start()):
                    yield inner.span()


def _is_phone(number: str, text: str, span: Span) -> bool:
    digits = re.sub(r"\D", "", number) if len(number) > 6 else ""
    if not 7 <= len(digits) <= 15 or _NOT_A_PHONE.fullmatch(number):
        return False
    if before(text, span[0], _NAMED):
        return True
    grouped = number != digits
    if "+" in number and (parsed := _parse(number)):
        # A bare +12345678 may be a signed amount, so it has to be a number that could be in service.
        return phonenumbers.is_valid_number(parsed) or (len(digits) > 9 and phonenumbers.is_possible_number(parsed))
    if is_reference(text, span[0]):
        return False
    if _NORTH_AMERICAN.fullmatch(number) or _NAMED_AFTER.match(text, span[1]):
        return True
    if before(text, span[0], _HINTED):
        return grouped or len(digits) in (10, 11)
    return len(digits) in (10, 11) and bool(_TRUNK_ZERO.match(number))


def _parse(number: str) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(number)
    except phonenumbers.NumberParseException:
        return None

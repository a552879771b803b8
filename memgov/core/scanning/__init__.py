"""Finds the secrets and personal numbers that must not be stored in a memory."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from memgov.core.scanning import contacts, credentials, numbers
from memgov.core.scanning.folding import readings

__all__ = ["CONTACTS", "LABELS", "ContactRule", "Finding", "find", "find_unwanted", "masked"]

CONTACTS = frozenset({"email", "phone"})
LABELS = {
    "credential": "a password, key or token",
    "payment_card": "a payment card number",
    "iban": "a bank account number (IBAN)",
    "ssn": "a US Social Security number",
    "aadhaar": "an Aadhaar number",
    "pan": "an Indian tax number (PAN)",
    "email": "an email address",
    "phone": "a phone number",
}
_DETECTORS = (
    ("credential", credentials.vendor_keys),
    ("credential", credentials.private_keys),
    ("credential", credentials.logins),
    ("credential", credentials.assignments),
    ("iban", numbers.ibans),
    ("aadhaar", numbers.aadhaars),
    ("payment_card", numbers.payment_cards),
    ("ssn", numbers.ssns),
    ("pan", numbers.pans),
    ("email", contacts.emails),
    ("phone", contacts.phones),
)


@dataclass(frozen=True)
class Finding:
    """A finding locates a sensitive value at `text[start:end]`. It does not hold the value, so it is safe to log."""

    type: str
    start: int
    end: int


def find(text: str) -> list[Finding]:
    """Returns the findings in order. Where two overlap, a contact loses to any other type, then the shorter loses."""
    kept: list[Finding] = []
    taken = bytearray(len(text))
    for found in sorted(_candidates(text), key=lambda found: (found.type in CONTACTS, found.start - found.end)):
        if taken.find(1, found.start, found.end) < 0:
            taken[found.start : found.end] = b"\1" * (found.end - found.start)
            kept.append(found)
    return sorted(kept, key=lambda found: found.start)


class ContactRule(str):
    """Is `refuse`, `redact` or `allow`, and carries the addresses and numbers that are let in whichever it is."""

    allowed: frozenset[str] = frozenset()

    @classmethod
    def of(cls, rule: str, allowed: Collection[str]) -> "ContactRule":
        made = cls(rule)
        made.allowed = frozenset(map(_as_compared, allowed))
        return made


def _as_compared(contact: str) -> str:
    """Returns an address in lower case, or a number's last ten digits, which leave out a country or trunk code."""
    return contact.casefold() if "@" in contact else "".join(filter(str.isdecimal, contact))[-10:]


def find_unwanted(text: str, contacts: str) -> list[Finding]:
    """Returns the findings that a rule for contacts does not let in."""
    allowed = contacts.allowed if isinstance(contacts, ContactRule) else frozenset[str]()
    return [
        each
        for each in find(text)
        if each.type not in CONTACTS
        or not (contacts == "allow" or _as_compared(text[each.start : each.end]) in allowed)
    ]


def masked(text: str, findings: Collection[Finding] | None = None) -> str:
    """Returns the text with a label, such as [email], in place of each finding."""
    pieces, position = [], 0
    for finding in find(text) if findings is None else findings:
        pieces += [text[position : finding.start], f"[{finding.type.replace('_', ' ')}]"]
        position = finding.end
    return "".join([*pieces, text[position:]])


def _candidates(text: str) -> Iterator[Finding]:
    for plain, origin in readings(text):
        for name, detect in _DETECTORS:
            for start, end in detect(plain):
                yield Finding(name, origin[start], origin[end - 1] + 1)

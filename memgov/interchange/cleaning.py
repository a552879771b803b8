"""Takes out of a file the lines that cannot be stored, and says which."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memgov.core.errors import Invalid
from memgov.core.inputs import parse, unstorable
from memgov.core.scanning import CONTACTS, LABELS, find, find_unwanted, masked
from memgov.core.scanning.inputs import screened_under
from memgov.interchange.blocks import Block, Reading, Unreadable
from memgov.interchange.markdown import SEPARATOR, Document
from memgov.store.content import Content
from memgov.tenancy.models import Contacts

_BREAK = re.compile(r"\r\n?|\n")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def faults_by_line(text: str, contacts: str) -> dict[int, str]:
    """Returns why lines cannot be stored, by line number from 0. Bytes that were not UTF-8 are surrogates here."""
    faults = {}

    def line_of(position: int) -> int:
        return len(_BREAK.findall(text, 0, position))

    for number, line in enumerate(_BREAK.split(text)) if _UNSTORABLE.search(text) else ():
        if _UNSTORABLE.search(line):
            faults[number] = _not_text(line)
    for finding in find_unwanted(_UNSTORABLE.sub(" ", text), contacts)[:1000]:
        if finding.type not in CONTACTS or contacts == Contacts.REFUSE:
            fix = ", or ask an admin to allow contacts in this scope" if finding.type in CONTACTS else ""
            for number in range(line_of(finding.start), line_of(finding.end - 1) + 1):
                faults.setdefault(number, f"Holds what looks like {LABELS[finding.type]}. Take it out{fix}.")
    return faults


def require_clean_name(path: str, contacts: str) -> None:
    if contacts != Contacts.ALLOW and find(path):
        raise Unreadable("Its name holds what looks like an email address or a phone number. Rename it.")


def redacted(text: str, contacts: str) -> str:
    return masked(text, find_unwanted(text, contacts)) if contacts == Contacts.REDACT else text


def clean_file(reading: Reading, text: str, contacts: str) -> str:
    """Returns the text of a whole file, with a label in place of each value that cannot be stored."""
    require_utf8(text)
    for number, reason in sorted(faults_by_line(text, contacts).items()):
        reading.refuse(number + 1, f"{reason} The file goes in with a label in its place.")
    found = find_unwanted(text, contacts)
    if contacts == Contacts.REDACT and any(each.type in CONTACTS for each in found):
        reading.note(None, "Emails and phone numbers were taken out.")
    cleaned = masked(text, found)
    if found and (left := faults_by_line(cleaned, contacts)):
        raise Unreadable(f"{left[min(left)]} None of this file went in.", min(left) + 1)
    return cleaned


def require_utf8(text: str) -> None:
    if found := _UNSTORABLE.search(text):
        raise Unreadable(_not_text(found[0]), len(_BREAK.findall(text, 0, found.start())) + 1)


def _not_text(line: str) -> str:
    if "\0" in line:
        return "Holds a NUL character. Save the file as UTF-8 text."
    return "The file is not UTF-8. Save it as UTF-8, which Excel calls “CSV UTF-8”."


def clean_document(document: Document, reading: Reading, contacts: str) -> Iterator[Block]:
    titles: dict[str, str] = {}
    for heading in document.headings:
        title = heading.section.rpartition(SEPARATOR)[2]
        fault = next(iter(faults_by_line(title, contacts).values()), None)
        if fault or "\0" in document.lines[heading.start]:
            reading.refuse(heading.start + 1, fault or _not_text("\0"))
        titles[title] = "" if fault else redacted(title, contacts)
    sections = {None: None} | {
        section: _section(section, titles, contacts)
        for section in {each.section for each in document.blocks}
        if section
    }
    for block in document.blocks:
        yield _clean_block(replace(block, section=sections[block.section]), reading, contacts)


def _section(section: str, titles: dict[str, str], contacts: str) -> str | None:
    kept = SEPARATOR.join(filter(None, (titles.get(title, title) for title in section.split(SEPARATOR))))
    return None if faults_by_line(kept, contacts) else kept[-500:] or None  # "Password > hunter2" is one only together


def _clean_block(block: Block, reading: Reading, contacts: str) -> Block:
    lines = dict(enumerate(block.text.split("\n")))
    # Again after each removal, since that makes neighbours of other lines.
    while faults := faults_by_line("\n".join(lines.values()), contacts):
        numbers = list(lines)
        for position, reason in sorted(faults.items()):
            reading.refuse(block.start + numbers[position] + 1, reason)
            del lines[numbers[position]]
    text = "\n".join(lines.values()).strip("\n")
    is_partial = len(lines) <= block.text.count("\n")
    if not text.strip():
        return replace(block, text=masked(_UNSTORABLE.sub(" ", block.text)), is_refused=True)
    if (cleaned := redacted(text, contacts)) != text:
        reading.note(block.start + 1, "An email or phone number was taken out.")
    left_out = "\n".join(line for number, line in enumerate(block.text.split("\n")) if number not in lines)
    left_out = left_out and masked(_UNSTORABLE.sub(" ", left_out))
    return replace(block, text=cleaned, is_partial=is_partial or cleaned != text, left_out=left_out)


def clean_record(block: Block, reading: Reading, contacts: str) -> Block:
    """Screens a record from another system's export, which is imported whole or not at all."""
    fields = {"text": block.text, "section": block.section, **block.content}
    try:
        for at, message in unstorable(fields):
            raise Invalid.field(str(at[0]), message)
        content = screened_under(contacts, parse(Content, fields)).given()
    except Invalid as refusal:
        reading.refuse(block.start + 1, refusal.detail)
        return replace(block, text=masked(_UNSTORABLE.sub(" ", block.text[:8000])), content={}, is_refused=True)
    return replace(block, text=content.pop("text"), section=content.pop("section"), content=content)

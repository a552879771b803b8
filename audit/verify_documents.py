"""Verifies whatever was handed over, be it a bundle, an inspection pack or a certificate, with no Django."""

import hashlib
import lzma
import posixpath
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from audit.chain import CHECKPOINT, EVENTS, KEY, Statement
from audit.documents import CERTIFICATE, FORMAT, INSPECTION, LOG, REPORT, SIGNATURE, Document
from audit.verify import NotWhole, Place, open_file, read_checkpoint, read_key, read_object, verify

_FIELDS = {"format": int, "kind": str, "content": dict, "key": str, "signature": str}
_NAMES = {INSPECTION: "the signature of an inspection pack", CERTIFICATE: "a certificate of erasure"}
# What is checked or reported of each kind. Its content may hold more.
_NEEDED = {
    INSPECTION: {"tenant", "since", "until", "scope", "report_sha256", "checkpoint", "signed_at"},
    CERTIFICATE: {"tenant", "erasure", "destroyed_at", "signed_at"},
}
# A zip that is encrypted, or compressed by an unknown method, raises RuntimeError.
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Verified:
    """A bundle has only a log, a certificate only a document, and a pack both."""

    key: str
    log: Statement | None = None
    document: Document | None = None


def verify_path(path: Path, *, key_file: Path | None = None, checkpoint_file: Path | None = None) -> Verified:
    try:
        if path.is_dir():
            return _verify_folder(path, key_file, checkpoint_file)
        if path.suffix.lower() == ".zip" or zipfile.is_zipfile(path):
            return _verify_zip(path, key_file, checkpoint_file)
        return _verify_certificate(path, key_file, checkpoint_file)
    except OSError as error:
        raise NotWhole.unreadable(error) from None


def _verify_zip(path: Path, key_file: Path | None, checkpoint_file: Path | None) -> Verified:
    try:
        with zipfile.ZipFile(path) as zipped:
            # Unpacking could otherwise put a file that was not checked in the place of one that was.
            names = [posixpath.normpath(name.replace("\\", "/")).casefold() for name in zipped.namelist()]
            if len(set(names)) < len(names) or any(name.startswith(("/", "../")) for name in names):
                raise NotWhole("The zip was edited: it has a file twice, or one outside its folder.")
            root = zipfile.Path(zipped)
            inside = [each for each in root.iterdir() if each.name != "__MACOSX"]
            is_wrapped = len(inside) == 1 and inside[0].is_dir() and inside[0].name != LOG  # unpacked and zipped again
            return _verify_folder(inside[0] if is_wrapped else root, key_file, checkpoint_file)
    except _ZIP_FAULTS:
        raise NotWhole("The zip is damaged, cut off or encrypted.") from None


def _verify_folder(folder: Place, key_file: Path | None, checkpoint_file: Path | None) -> Verified:
    is_bundle = any((folder / name).exists() for name in (CHECKPOINT, EVENTS, KEY))
    if (folder / REPORT).exists() or (folder / SIGNATURE).exists() or ((folder / LOG).is_dir() and not is_bundle):
        return _verify_pack(folder, key_file, checkpoint_file)
    if not is_bundle:
        raise NotWhole(f"It holds neither a bundle's {CHECKPOINT} nor an inspection pack's {REPORT}.")
    log = verify(folder, key_file=key_file, checkpoint_file=checkpoint_file)
    return Verified(log.key, log)


def _verify_pack(folder: Place, key_file: Path | None, checkpoint_file: Path | None) -> Verified:
    log = verify(folder / LOG, key_file=key_file, checkpoint_file=checkpoint_file)
    if not (folder / SIGNATURE).exists():
        # This is no pass, or a forger would only have to delete the signature.
        raise NotWhole(
            f"It has no {SIGNATURE}, so its report cannot be checked: the file was removed, or the pack was made "
            f"before memgov signed reports. Its folder {LOG} is whole, and verifies by itself: {describe_log(log)}, "
            f"by the key {log.key}."
        )
    document = _read_document(folder / SIGNATURE, INSPECTION)
    if document.key != log.key:
        raise NotWhole(f"Its report is signed by the key {document.key}, and its log by another, {log.key}.")
    says = document.content
    if (says["tenant"], says["checkpoint"]) != (log.tenant, {"seq": log.seq, "hash": log.hash}):
        raise NotWhole(f"Its {SIGNATURE} was made for another log than the one beside it: one of them was swapped.")
    if _sha256(folder / REPORT) != says["report_sha256"]:
        raise NotWhole(f"Its {REPORT} is not the report that was signed: it was edited or swapped.")
    return Verified(log.key, log, document)


def _verify_certificate(file: Path, key_file: Path | None, checkpoint_file: Path | None) -> Verified:
    if file.name in (REPORT, SIGNATURE, CHECKPOINT, EVENTS, KEY) and not _is_certificate(file):
        raise NotWhole("It is one file of a pack or a bundle: name the zip or the folder that holds it.")
    document = _read_document(file, CERTIFICATE)
    kept = read_checkpoint(checkpoint_file) if checkpoint_file else None
    key = read_key(key_file) if key_file else (kept or document).key
    if document.key != key:
        raise NotWhole(
            f"It is signed by the key {document.key}, which is not the one in {key_file or checkpoint_file}."
        )
    if kept and kept.tenant != document.content["tenant"]:
        raise NotWhole("The checkpoint that you gave is another tenant's.")
    return Verified(document.key, document=document)


def _is_certificate(file: Path) -> bool:
    try:
        return read_object(file).get("kind") == CERTIFICATE
    except NotWhole:
        return False


def _read_document(file: Place, kind: str) -> Document:
    found = read_object(file)
    if "kind" in found and found.get("format", FORMAT) != FORMAT:
        raise NotWhole(f"{file} is not of format {FORMAT}. Use the memgov that wrote it, or a later one.")
    if {name: type(value) for name, value in found.items()} != _FIELDS:
        raise NotWhole(f"{file} is not {_NAMES[kind]}.")
    if not (document := Document(**found)).is_signed:
        raise NotWhole(f"{file} was edited: its signature does not match.")
    if document.kind != kind or not _NEEDED[kind] <= document.content.keys():
        raise NotWhole(f"{file} is signed, but is not {_NAMES[kind]}.")
    return document


def _sha256(file: Place) -> str:
    digest = hashlib.sha256()
    with open_file(file) as opened:
        while piece := opened.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()


def describe_log(log: Statement) -> str:
    return f"events {log.first} to {log.seq} of {log.tenant}, signed at {log.at}"

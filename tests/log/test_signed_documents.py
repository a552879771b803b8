"""`memgov audit verify` checks an inspection pack and a certificate of erasure from their files alone."""

import json
import shutil
import zipfile
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.utils import timezone

from audit.documents import INSPECTION, Document
from audit.sealing import signing_key
from memgov.cli import audit
from memgov.cli.output import CannotRun
from tests.log.bundles import export
from tests.world import KYC, SIGNED, body_of, refused


@pytest.fixture
def said(capsys):
    def run(path, **flags):
        audit.verify(path, **flags)
        return capsys.readouterr().out

    return run


def fault(path, **flags):
    with pytest.raises(CannotRun) as stopped:
        audit.verify(path, **flags)
    assert "\n" not in str(stopped.value)
    return str(stopped.value)


def download_pack(world, folder, **more):
    """Leaves the pack unpacked in `folder`, and the zip beside it."""
    day = timezone.localdate()
    response = world.browser("audrey").post("/admin/inspection/", {"since": day, "until": day, **more})
    folder.with_suffix(".zip").write_bytes(response.getvalue())
    shutil.unpack_archive(folder.with_suffix(".zip"), folder)
    return folder


def zip_of(folder, *, wrapped=False):
    where = (folder.parent, folder.name) if wrapped else (folder,)
    shutil.make_archive(folder.with_name("again"), "zip", *where)
    return folder.with_name("again.zip")


def sign_again(file, key, **changes):
    file.write_bytes(replace(Document(**json.loads(file.read_bytes())), **changes).signed(key).as_file())


@pytest.fixture
def erasure(acme):
    acme.bot.remember("agent/bot", "MARKER likes calls.", **acme.consent("c-1"))
    made = body_of(acme.cora.post("/erasures", subject="c-1"))
    refused(acme.cora.get(f"/erasures/{made['id']}/certificate"), 409, "not_destroyed")
    assert ">Download<" not in acme.browser("cora").get(f"/admin/erasures/{made['id']}/").text
    acme.work()
    return made["id"]


@pytest.fixture
def certificate(acme, erasure, tmp_path):
    response = acme.browser("cora").post(f"/admin/erasures/{erasure}/certificate/", {"ref": "c-1"})
    (file := tmp_path / "certificate.json").write_bytes(response.content)
    return file


def test_a_pack_verifies_zipped_or_unpacked_and_only_under_its_key(acme, tmp_path, said):
    pack = download_pack(acme, tmp_path / "pack", scope=acme.scope(KYC).id)
    (other_key := tmp_path / "other.txt").write_text("ab" * 32)
    for path in (pack, pack.with_suffix(".zip"), zip_of(pack, wrapped=True)):
        assert f"is whole: the report on {KYC} from {timezone.localdate()}" in said(path)
        assert "a key that you trust" in said(path)
        assert "trust" not in said(path, key=pack / "log/key.txt", checkpoint=pack / "log/checkpoint.json")
        assert "which is not the one in" in fault(path, key=other_key)


def test_a_pack_with_a_part_missing_edited_or_swapped_fails_and_says_why(acme, tmp_path):
    pack = download_pack(acme, tmp_path / "pack")
    other = download_pack(acme, tmp_path / "other", scope=acme.scope(SIGNED).id)

    def edit(file):
        file.write_text(file.read_text().replace(acme.name, "globex").replace("log.inspected", "log.exported"))

    def remove(path):
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    def swap(path):
        remove(path)
        (shutil.copytree if path.name == "log" else shutil.copyfile)(other / path.name, path)

    for name, change, why in [
        ("report.html", remove, "report.html cannot be read"),
        ("report.html", edit, "not the report that was signed"),
        ("report.html", swap, "not the report that was signed"),
        ("signature.json", remove, "has no signature.json"),
        ("signature.json", edit, "its signature does not match"),
        ("signature.json", swap, "made for another log"),
        ("signature.json", lambda file: sign_again(file, Ed25519PrivateKey.generate()), "and its log by another"),
        ("signature.json", lambda file: shutil.copyfile(pack / "log/checkpoint.json", file), "is not the signature"),
        ("log", remove, "checkpoint.json cannot be read"),
        ("log", swap, "made for another log"),
        ("log/events.jsonl", edit, "was edited"),
    ]:
        change((copy := shutil.copytree(pack, tmp_path / "copy")) / name)
        assert why in fault(copy)
        assert why in fault(zip_of(copy))
        shutil.rmtree(copy)


def test_a_pack_from_before_reports_were_signed_has_a_log_that_verifies(acme, tmp_path, said):
    (pack := download_pack(acme, tmp_path / "pack")).joinpath("signature.json").unlink()
    assert "before memgov signed reports. Its folder log is whole" in fault(pack)
    assert "is whole: events 1 to" in said(pack / "log")


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("name", ["report.html", "./Report.html", "//report.html"])
def test_a_zip_that_could_unpack_another_report_fails(acme, tmp_path, name):
    path = download_pack(acme, tmp_path / "pack").with_suffix(".zip")
    with zipfile.ZipFile(path, "a") as zipped:
        zipped.writestr(name, "All is well.")
    assert "a file twice" in fault(path)


def test_a_certificate_states_its_page_and_names_its_event_in_the_log(acme, erasure, certificate, tmp_path, said):
    assert f"is whole: the certificate of erasure {erasure} of {acme.name}" in said(certificate)
    says, shown = json.loads(certificate.read_bytes())["content"], body_of(acme.cora.get(f"/erasures/{erasure}"))
    assert (says["subject"], says["requested_by"]["handle"], says["counts"]) == ("c-1", "cora", shown["counts"])
    assert ("MARKER" in certificate.read_text(), acme.count("erasure.certified")) == (False, 1)
    log = export(acme, tmp_path / "log")
    event = json.loads((log / "events.jsonl").read_text().splitlines()[says["log_event"]["seq"] - 1])
    assert (event["action"], event["target"], event["hash"]) == (
        "erasure.destroyed",
        erasure,
        says["log_event"]["hash"],
    )
    assert "trust" not in said(certificate, key=log / "key.txt", checkpoint=log / "checkpoint.json")

    sign_again(certificate, Ed25519PrivateKey.generate())
    assert "a key that you trust" in said(certificate)
    assert "which is not the one in" in fault(certificate, key=log / "key.txt")
    assert "which is not the one in" in fault(certificate, checkpoint=log / "checkpoint.json")


def test_the_api_gives_the_certificate_with_the_reference_only_where_the_page_has_it(acme, erasure, tmp_path, said):
    for handle, ref, stated in [
        ("cora", "c-1", "c-1"),
        ("cora", "", None),
        ("cora", "c-2", None),
        ("audrey", "c-1", None),
    ]:
        response = getattr(acme, handle).get(f"/erasures/{erasure}/certificate?ref={ref}")
        page = acme.browser(handle).get(f"/admin/erasures/{erasure}/?ref={ref}")
        assert body_of(response)["content"]["subject"] == page.context["ref"] == stated
        (file := tmp_path / "saved").write_bytes(response.content)
        assert "is whole" in said(file)
    dry_run = body_of(acme.cora.post("/erasures", principal="abe", dry_run=True))
    refused(acme.cora.get(f"/erasures/{dry_run['id']}/certificate"), 409, "not_destroyed")


def test_a_certificate_survives_an_editor_but_not_an_edit(certificate, said):
    text = certificate.read_text()
    for saved in (
        json.dumps(json.loads(text), indent=8, sort_keys=True).encode(),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
    ):
        certificate.write_bytes(saved)
        assert "is whole" in said(certificate)
    for old, new, why in [
        ('"c-1"', '"c-2"', "its signature does not match"),
        ("erasure_certificate", INSPECTION, "its signature does not match"),
        ('"of":', '"subject": "c-2", "of":', "a field twice"),
        ('"kind":', '"note": "Approved.", "kind":', "is not a certificate"),
        ('"format": 1', '"format": 2', "is not of format 1"),
    ]:
        certificate.write_text(text.replace(old, new))
        assert why in fault(certificate)


def test_no_signature_passes_as_another_kind_and_bad_input_gets_a_sentence(acme, certificate, tmp_path):
    pack, given = download_pack(acme, tmp_path / "pack"), tmp_path / "given"
    zipped = pack.with_suffix(".zip").read_bytes()
    assert "is not a checkpoint" in fault(pack, checkpoint=certificate)
    for name in ("report.html", "signature.json", "log/checkpoint.json"):
        assert "name the zip or the folder" in fault(pack / name)
    for content, why in [
        ((pack / "signature.json").read_bytes(), "is signed, but is not a certificate"),
        ((pack / "log/checkpoint.json").read_bytes(), "is not a certificate"),
        *((each, "is not a whole JSON object") for each in (b"", b"[]", b"%PDF\xff", b"[" * 100_000)),
        (zipped[:100] + bytes(50) + zipped[150:], "The zip is damaged"),
    ]:
        given.write_bytes(content)
        assert why in fault(given)
    pack.with_suffix(".zip").write_bytes(zipped[:-200])
    assert "The zip is damaged" in fault(pack.with_suffix(".zip"))
    assert "It holds neither" in fault(tmp_path)
    shutil.copyfile(certificate, pack / "signature.json")
    assert "is signed, but is not the signature of an inspection pack" in fault(pack)
    sign_again(certificate, signing_key(), content={})
    assert "is signed, but is not a certificate" in fault(certificate)

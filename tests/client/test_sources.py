import pytest

from memgov_client import Client
from memgov_client.cli import sources
from memgov_client.cli.common import Stop
from tests.client.commands import Terminal, write
from tests.sources.cast import HANDBOOK, TRUE, add_source
from tests.world import KYC, SHARED, add

pytestmark = pytest.mark.slow


def test_push_keeps_a_source_for_each_document(acme, server_url, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "sleep", lambda _: acme.work())
    terminal = Terminal(server_url, acme.asha)

    def push(*flags, exits=0):
        said = terminal.run("sources", "push", tmp_path, "--scope", SHARED, "--scope", KYC, *flags, exits=exits)
        return [line.partition(" Its scopes' entries have not been checked")[0] for line in said.splitlines()]

    with pytest.raises(Stop, match="There is no document"):
        push("--prune")
    add_source(acme, name="a.md")  # these two are not this folder's
    add_source(acme, scopes=[KYC, SHARED])
    write(tmp_path, {"a.md": HANDBOOK, "hr/b.txt": "Hello.", "logo.png": "", ".git/c.md": "No.", ".claude/d.md": "No."})
    (tmp_path / "link.md").symlink_to(tmp_path / "a.md")
    assert push() == [
        "Skipped link.md: it is a link, or is behind one.",
        "Skipped logo.png: it is not Markdown, text, HTML, PDF or DOCX.",
        "a.md: edition 1, ready, 5 passages.",
        "hr/b.txt: edition 1, ready, 1 passage.",
    ]
    write(tmp_path, {"hr/b.txt": "Goodbye."})
    assert push("--no-wait")[2:] == [
        "a.md: unchanged, edition 1, ready, 5 passages.",
        "hr/b.txt: edition 2, processing.",
    ]
    assert push("--timeout", 0, exits=1)[3].endswith("Check that a worker is running.")

    (tmp_path / "hr/b.txt").unlink()
    assert push()[3:] == ["hr/b.txt: its file is gone. Add --prune to retire it."]
    write(tmp_path, {"empty.md": "", "bad.pdf": "Not a PDF.", "to ben@acme.co now.md": "Hello."})
    empty, named, _, bad, gone = push("--prune", exits=1)[2:]
    assert (empty.startswith("empty.md: failed."), "The file is empty." in empty) == (True, True)
    assert (named.endswith("Rename the file."), bad.startswith("bad.pdf: edition 1, failed. The ")) == (True, True)
    assert gone == "hr/b.txt: its file is gone, so it is retired."
    assert sorted(line.partition(":")[0] for line in terminal.run("sources", "list").splitlines()) == [
        f"Handbook ({SHARED}, {KYC})",
        f"a.md ({SHARED}, {KYC})",
        f"a.md ({KYC})",
        f"bad.pdf ({SHARED}, {KYC})",
    ]


def test_the_client_follows_a_finding_to_its_card(acme, entailment, server_url):
    entry = acme.seed("Password reset links expire after 45 minutes.")
    with Client(server_url, acme.asha.token) as client:
        assert client.check_text(KYC, TRUE).result == "not_found"
        source = client.add_source("a.md", [KYC], content=HANDBOOK.encode())
        card = client.propose(KYC, [add(TRUE)], source="Handbook")
        acme.work()
        listed = Terminal(server_url, acme.asha).run("sources", "list")
        assert listed == f"a.md ({KYC}): edition 1, ready, 5 passages, 1 finding.\n"
        (finding,) = client.list_findings(source.id)
        assert (finding.entry, finding.passage.heading) == (entry["id"], "Support handbook > Security")
        assert client.draft_card(source.id, finding.id).changes[0]["text"] == entry["text"].replace("45", "15")
        (found,) = client.list_cards(verdict="look")
        assert (found.id, found.checks[0].name, found.checks[0].passages[0].source) == (card.id, "source", source.id)

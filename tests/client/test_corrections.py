import pytest

from corrections.models import Correction
from memgov_client import Client
from memgov_client.cli import corrections
from memgov_client.cli.common import Stop
from tests.capture.test_corrections import ASKED, NEW, OLD
from tests.client.commands import Terminal

pytestmark = pytest.mark.slow

ROWS = [("30 days, not 14", ASKED["question"]), ("thanks", "")]
CSV = 'text,question\n"30 days, not 14",How long do I have to get a refund?\nthanks,\n'


@pytest.fixture
def terminal(acme, server_url, monkeypatch):
    monkeypatch.setattr(corrections, "sleep", lambda _: acme.work())
    return Terminal(server_url, acme.bot)


def stored(acme):
    with acme.inside():
        return list(Correction.objects.order_by("created_at").values_list("text", "question"))


def test_the_command_and_the_client_say_what_became_of_a_correction(acme, model, terminal, server_url):
    acme.seed(OLD)
    said = terminal.run("correct", "no, 30 days", "--question", ASKED["question"], "--answer", ASKED["answer"])
    with Client(server_url, acme.bot.token) as client:
        (first,) = client.list_corrections(state="drafted")
        assert said == f"memgov drafted a card. {server_url}/admin/cards/{first.card}/\n"
        second = client.correct("30 not 14", **ASKED)
        acme.work()
        assert (client.get_correction(second.id).card, client.card_status(first.card).drafted) == (first.card, True)
    assert acme.asha.card({"id": first.card})["changes"][0]["text"] == NEW


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.CSV", "\ufeff" + CSV.replace("\n", "\r\n") + ",\r\n"),
        (
            "a.csv",
            f"sep=;\nFeedback, March\n\nId;Comment ;Question\n1;30 days, not 14;{ASKED['question']}\n2;thanks\n",
        ),
        (
            "a.jsonl",
            '{"text": "30 days, not 14", "question": "How long do I have to get a refund?"}\n\n{"text": "thanks"}',
        ),
    ],
)
def test_a_file_of_past_feedback_is_read_as_people_save_it(acme, terminal, tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert terminal.run("correct", "--file", tmp_path / name).startswith("Sent 2. Refused: 0.")
    assert stored(acme) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text\ncafé".encode("cp1252"), "not UTF-8"),
        ("a.csv", b"text\nfine\nno, 30 days\n", "a.csv:3: it has more cells"),
        ("a.csv", b'text\nfine\n"open\n', "a.csv:3: this is not valid CSV"),
        ("a.csv", b"rating\n5\n", "a column or a field named text"),
        ("a.jsonl", b'{"text": "fine"}\n{"text": 1,}', "a.jsonl:2: each line must be one JSON object"),
    ],
)
def test_a_broken_file_names_the_cause_and_sends_nothing(acme, terminal, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(Stop, match=message):
        terminal.run("correct", "--file", tmp_path / name)
    assert stored(acme) == []


def test_a_row_names_its_speaker_and_a_refused_one_does_not_stop_the_rest(acme, terminal, tmp_path):
    (tmp_path / "a.csv").write_text("user,text\notto,thanks\nben,cheers\nben,\n")
    said = terminal.run("correct", "--file", tmp_path / "a.csv", exits=1)
    assert said == "Sent 1. Refused: 1. Left out for having no text: 1.\nignored: 1\n"
    assert [each["text"] for each in acme.ben.get("/corrections").json()["items"]] == ["cheers"]

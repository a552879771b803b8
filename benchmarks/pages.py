"""The console's pages with 10,000 cards waiting in a scope of 100,000 entries, and a card of 5,000 changes."""

import copy
import sys
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg

from benchmarks.filling import Corpus, corpus, fill
from benchmarks.installation import BOT, installation, milliseconds, set_up_django_for, timed, workflow
from memgov.core.tenant import in_tenant
from tests.system.server import eventually

ENTRIES, CARDS, CHANGES, BESIDE = 100_000, 10_000, 5000, 1000
FLEET = {"agents": [BOT], "scopes": [workflow("large"), workflow("small"), workflow("empty")]}


@contextmanager
def acting_as(handle):
    from memgov.tenancy.actor import Actor
    from memgov.tenancy.models import Principal, Tenant

    with in_tenant(Tenant.objects.get().id):
        yield Actor(Principal.objects.get(handle=handle))


def copy_card(card_id, texts):
    from corrections.models import Card
    from memgov.core.prepared import insert

    with acting_as("bot"):
        card = Card.objects.select_related("current__comparison", "current__check_run").get(id=card_id)
        copies = []
        for text in texts:
            rows = (card, card.current, card.current.comparison, card.current.check_run)
            new, revision, comparison, run = map(copy.copy, rows)
            new.id, revision.id, comparison.id = uuid.uuid4(), uuid.uuid4(), uuid.uuid4()
            new.current_id, revision.card_id, comparison.revision_id = revision.id, new.id, revision.id
            run.id, run.revision_id = uuid.uuid4(), revision.id  # or the worker would check all the copies
            revision.changes, comparison.about = [{"action": "add", "text": text}], None
            copies.append((new, revision, comparison, run))
        for rows in zip(*copies, strict=True):
            insert(rows)


def pages(server, paths):
    from django.test import Client

    browser = Client()
    browser.get(urlsplit(server.output("login", "bench/approver")).path)
    cookie, api = f"sessionid={browser.cookies['sessionid'].value}", server.client("approver")
    for name, path in paths.items():
        replies = [timed(api.send, "GET", f"/admin/{path}", Cookie=cookie) for _ in range(21)]
        assert {status for _, (status, _, _) in replies} == {200}
        print(f"{name} page: {milliseconds([seconds for seconds, _ in replies[1:]])}")


def proposal(scope, *texts):
    case = {"kind": "corrected", "question": texts[0], "assert": [{"type": "contains", "value": texts[0]}]}
    changes = [{"action": "add", "text": each} for each in texts]
    return {"scope": scope, "source": "A source", "changes": changes, "cases": [case]}


def fill_scope(server, address, data):
    bot, approver = server.client("bot"), server.client("approver")
    card = bot.post("/cards", **proposal(address, "A pattern."))
    approver.post(f"/cards/{card['id']}/approve", revision=1)
    entry = eventually(lambda: bot.get(f"/entries?scope={address}")["items"])[0]
    fill(server.output("db", "url", "--owner"), entry["id"], data)


def large_card(server, scope, texts):
    bot = server.client("bot")
    seconds, card = timed(bot.post, "/cards", **proposal(scope, *texts))
    waited, _ = timed(eventually, lambda: bot.get(f"/cards/{card['id']}")["verdict"], 600)
    print(
        f"a card of {len(texts):,} changes to {scope}: accepted in {seconds:.1f} s, judged in {seconds + waited:.1f} s"
    )
    return card["id"]


def prepare(server, data):
    """Returns the ids of a card and an entry."""
    fill_scope(server, "workflow/large", data)
    bot = server.client("bot")
    card = bot.post("/cards", **proposal("workflow/large", "Caroline has taken up sailing."))
    eventually(lambda: bot.get(f"/cards/{card['id']}")["verdict"], 300)
    copy_card(card["id"], data.texts[: CARDS - 1])
    with psycopg.connect(server.output("db", "url", "--owner"), autocommit=True) as sql:
        sql.execute("VACUUM ANALYZE")
    return card["id"], bot.get("/entries?scope=workflow/large&limit=1")["items"][0]["id"]


def main(path):
    with installation({"MEMGOV_MAX_OPEN_CARDS": str(2 * CARDS)}, **FLEET) as server:
        set_up_django_for(server)
        data = corpus(path, ENTRIES)
        card, entry = prepare(server, data)
        paths = {"queue": "", "card": f"cards/{card}/", "entry": f"entries/{entry}/"}
        pages(server, paths | {"all cards": "cards/", "entries": "entries/"})
        fill_scope(server, "workflow/small", Corpus(data.texts[:BESIDE], data.vectors[:BESIDE]))
        for scope in ("workflow/empty", "workflow/small"):
            pages(server, {"that card's": f"cards/{large_card(server, scope, data.texts[-CHANGES:])}/"})


if __name__ == "__main__":
    main(*sys.argv[1:])

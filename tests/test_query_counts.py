from functools import partial

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.world import NEW, add


def queries(work, containing=""):
    with CaptureQueriesContext(connection) as captured:
        work()
    return sum(containing in sql and "core_counter" not in sql for sql in (each["sql"] or "" for each in captured))


def test_a_recall_and_a_write_make_few_round_trips(acme):
    acme.bot.remember("agent/bot", "Likes tea.")
    acme.bot.recall("tea")
    assert queries(lambda: acme.bot.recall("tea")) <= 8
    assert queries(lambda: acme.bot.remember("agent/bot", "Likes coffee.")) <= 20


def test_a_note_in_ones_own_memory_does_not_load_its_writer_a_second_time(acme):
    for caller, scope in ((acme.bot, "agent/bot"), (acme.omar, "user/omar")):
        caller.remember(scope, "The office opens at nine.")
        write = partial(caller.remember, scope, "The canteen closes at three.")
        assert queries(write, 'FROM "tenancy_principal" WHERE') == 0


def test_a_card_loads_scopes_no_more_often_as_it_conflicts_with_more_entries(acme):
    def count(words):
        for word in words:
            acme.seed(f"The limit for {word} is 10 days.")
        card = acme.bot.propose(*(add(f"The limit for {word} is 20 days.") for word in words))
        acme.work()
        browser, path = acme.browser("asha"), f"/admin/cards/{card['id']}/"
        assert browser.get(path).content.count(b"mg-blocking") >= len(words)
        return queries(lambda: browser.get(path), 'FROM "store_scope"')

    assert count(["mines", "farms"]) == count(["hotels", "trains", "shops", "banks", "schools", "clinics"])


def test_the_queue_a_card_and_an_entry_take_no_more_queries_as_the_scope_grows(acme):
    entry, card, browser = acme.seed(), acme.bot.propose(add(NEW)), acme.browser("asha")
    paths = ["/admin/", f"/admin/cards/{card['id']}/", f"/admin/entries/{entry['id']}/"]

    def counts(words):
        for word in words:
            acme.seed(f"Nothing on {word}.")
            acme.bot.propose(add(f"Something else about {word}."))
        acme.work()
        assert {browser.get(path).status_code for path in paths} == {200}
        return [queries(lambda path=path: browser.get(path)) for path in paths]

    assert counts(["ships"]) == counts(["mines", "farms", "hotels", "trains", "shops"])

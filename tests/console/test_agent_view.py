"""What would the agent get? It is the agent's own read, less what the viewer may not see."""

from django.utils import timezone

from memgov.gateway.models import Manifest
from tests.console.forms import fields_of, text_of
from tests.world import BOARD, NEW, OLD, add, body_of, replace

ASK = "/admin/recall/?agent=bot&question=LLP"


def served(browser, path=ASK):
    view = browser.get(path, follow=True).context["view"]
    return [item.entry.text for _, item in view.served.shown], view.served.hidden


def test_it_uses_the_agents_audience_and_counts_what_the_viewer_may_not_read(acme):
    acme.seed()
    acme.bot.remember("agent/bot", "LLP note of the bot.")
    acme.abe.remember("user/abe", "LLP note of Abe.")
    acme.abe.remember(BOARD, "LLP note for people.", audience=["leads"])
    acme.scribe.remember(BOARD, "LLP note for the bot.", audience=["bot", "scribe"])
    abe = acme.browser("abe")
    assert (served(abe), len(acme.bot.recall("LLP"))) == (([OLD], 2), 3)
    for path in (ASK, f"{ASK}&start=1"):
        page = text_of(abe.get(path))
        assert ("LLP note" in page, "Not shown: 2 entries that you may not read" in page) == (False, True)
    assert "LLP note of Abe." in text_of(abe.get("/admin/recall/?question=LLP"))


def test_it_is_logged_as_the_viewers_read_and_not_the_agents(acme):
    acme.seed()
    served(acme.browser("asha"), f"{ASK}&user=ben")
    with acme.inside():
        assert set(Manifest.objects.values_list("reader__handle", flat=True)) == {"asha"}
    assert [event.user_id for event in acme.events("agent.read_as")] == [acme.principal("ben").id]


def test_it_reads_for_a_user_whom_the_viewer_may_name(acme):
    acme.ben.remember("user/ben", "Ben has an LLP.")
    ben, asha = acme.browser("ben"), acme.browser("asha")
    assert (served(ben), served(ben, f"{ASK}&user=ben")) == (([], 0), (["Ben has an LLP."], 0))
    assert served(asha, f"{ASK}&user=ben") == ([], 1)
    assert "can read it for somebody else" in text_of(ben.get(f"{ASK}&user=asha"))
    assert "acts for nobody with that handle" in text_of(asha.get(f"{ASK}&user=otto"))
    assert "Choose one of the agents listed" in text_of(acme.browser("otto").get(ASK))


def test_it_takes_a_date(acme, clock):
    entry = acme.seed()
    clock(minutes=5)
    then = f"as_of={timezone.localtime():%Y-%m-%dT%H:%M}"
    clock(minutes=5)
    acme.publish(replace(entry, NEW))
    asha = acme.browser("asha")
    assert (served(asha), served(asha, f"{ASK}&{then}")) == (([NEW], 0), ([OLD], 0))
    assert "Clear the date" in text_of(asha.get(f"{ASK}&{then}&start=1"))


def test_it_takes_a_place_and_the_way_that_the_agent_is_working(acme):
    acme.seed(applies={"region": ["eu"]}, pinned=True, main_only=True)
    asha = acme.browser("asha")
    for path in (ASK, f"{ASK}&start=1"):
        assert served(asha, f"{path}&where=region: EU") == ([OLD], 0)
        assert served(asha, f"{path}&mode=scheduled") == ([], 0)
        assert "For another place: 1" in text_of(asha.get(f"{path}&where=region: us"))
    assert "give one value for each name" in text_of(asha.get(f"{ASK}&where=region: us, eu"))


def test_it_says_what_was_left_out_and_that_the_agent_is_paused(acme):
    entries = [acme.seed(f"LLP rule {number}.") for number in range(13)]
    body_of(acme.rolf.post(f"/entries/{entries[0]['id']}/quarantine", reason="Wrong."))
    asha, got = acme.browser("asha"), acme.bot.recall("LLP")
    assert (served(asha), "is paused" in text_of(asha.get(ASK))) == ((got, 0), False)
    body_of(acme.omar.post("/agents/bot/pause"))
    page = text_of(asha.get(ASK))
    assert "bot is paused, so it gets nothing now" in page
    assert "Quarantined: 1 LLP rule 0." in page
    assert all(
        each["text"] in page.partition("Over the limit on results: 2")[2]
        for each in entries[1:]
        if each["text"] not in got
    )


def test_the_old_address_of_session_start_leads_to_the_same_text(acme):
    acme.seed(pinned=True)
    acme.ben.remember("user/ben", "Ben likes tea.")
    ben = acme.browser("ben")
    reply = ben.get("/admin/context/?agent=bot&query=tea&budget_tokens=900", follow=True)
    assert reply.context["view"].text == acme.bot.acting_for("ben").context(query="tea", budget_tokens=900)["text"]
    assert acme.browser("omar").get("/admin/context/", follow=True).context["agent"].handle == "bot"
    page = text_of(ben.get("/admin/context/?agent=bot&budget_tokens=1", follow=True))
    assert ("Raise the size limit" in page, "budget_tokens" in page) == (True, False)


def test_a_read_is_open_to_its_user_its_agents_owner_and_those_who_answer_for_it(acme):
    acme.publish(add(NEW))
    for query in ("LLP", "nothing"):
        manifest = body_of(acme.bot.acting_for("ben").post("/recall", query=query))["manifest"]
        path = f"/admin/recall/manifest/?id={manifest}"
        shown = [NEW in text_of(acme.browser(handle).get(path)) for handle in ("ben", "rolf", "omar", "adam")]
        assert shown == [query == "LLP"] * 2 + [False] * 2
    page = text_of(acme.browser("otto").get(path), 404)
    assert ("cannot be shown to you" in page, "no such" in page) == (True, False)


def test_it_reads_as_an_agent_unless_the_viewer_chooses_otherwise(acme):
    for path in ("/admin/recall/", "/admin/entries/"):
        chosen = [fields_of(acme.browser(handle).get(path))["agent"] for handle in ("omar", "abe", "otto")]
        assert chosen == ["bot", "bot", ""], path
    acme.fleet["agents"].append({"handle": "abes-own", "owner": "abe"})
    acme.apply()
    assert fields_of(acme.browser("abe").get("/admin/recall/"))["agent"] == "bot"  # which reads what he approves


def test_a_sessions_start_says_what_was_left_out_and_that_the_agent_is_paused(acme):
    entry = acme.seed(pinned=True)
    acme.seed("An LLP is asked for many things. " * 40)
    body_of(acme.rolf.post(f"/entries/{entry['id']}/quarantine", reason="Wrong."))
    body_of(acme.omar.post("/agents/bot/pause"))
    page = text_of(acme.browser("asha").get(f"{ASK}&start=1&budget_tokens=150"))
    assert [each for each in ("is paused", f"Quarantined: 1 {OLD}", "Over the size limit: 1") if each not in page] == []

"""Plants a marker in every place that can hold text, and looks for one."""

import re

from corrections.actions.scope_review import decide_entry
from corrections.models import Approval
from corrections.upkeep.edits import OwnerEdit
from memgov.tenancy.actor import Actor
from tests.sources.cast import add_source
from tests.world import BOARD, CALLS, SIGNED, add, body_of

OWN = "agent/bot"


def plant(world, peer, subject, marker):
    """About the subject. Returns what names them, a published card, and the first entry."""
    about, bot = world.consent(subject, evidence=f"{marker} signed."), world.bot
    said = {"key": marker, "section": marker, "tags": [marker], "data": {"n": marker}, "source": marker, **about}
    own = bot.remember(OWN, f"{marker} was the old version.", **said)
    edit = {"version": 1, "text": f"{marker} is the new version."}
    body_of(bot.send("PATCH", f"/entries/{own['id']}", edit, Idempotency_Key=marker))
    body_of(bot.post(f"/entries/{own['id']}/flag", reason=marker))
    for verb in ("quarantine", "release"):
        body_of(world.omar.post(f"/entries/{own['id']}/{verb}", reason=marker))
    bot.remember(OWN, marker, triple={"subject": f"person:{marker}", "relation": "city", "object": marker}, **about)
    bot.remember(OWN, f"# {marker}\n\nA file on {marker}.", kind="file", key=f"{marker}.md", **about)
    bot.remember(BOARD, f"A note on {marker}.", **about)
    episode = body_of(bot.post("/journal", text=f"{marker} called.", **about), 201)["entry"]
    body_of(bot.post("/journal", text=f"{marker} wrote, and did not call.", corrects=episode["id"]), 201)
    body_of(bot.post(f"/journal/{episode['id']}/promote", text=f"{marker} likes to write."), 201)

    session = bot.session(f"For {marker}", subject=subject)
    body_of(bot.put(f"{session}/state/{marker}", value=f"{marker} is waiting"))
    body_of(bot.post(f"{session}/promote", purpose=CALLS, **{"from": marker}), 201)
    bot.propose(add(f"Greet {marker} first."), session=session.split("/")[-1], correction=marker)
    said = dict.fromkeys(["text", "question", "answer"], f"That is out of date for {marker}.")
    body_of(bot.post("/corrections", session=session.split("/")[-1], **said), 201)

    peer.reply = lambda call: {"answer": call["context"]}
    world.configure(SIGNED, replay={"runner": "http", "url": peer.url})
    prose = {"scope": SIGNED, "correction": marker, "source": marker}
    card = world.publish(add(f"{marker} banks in Pune.", **about), **prose)
    body_of(world.asha.post(f"/cards/{card['id']}/comments", text=marker), 201)
    rejected = bot.propose(add(f"{marker} is rich.", key=marker, **about), **prose)
    body_of(
        world.ben.post(
            "/cards", changes=[add(f"{marker} is rich.", key=marker, **about)], **prose | {"source": f"{marker} said"}
        )
    )
    body_of(world.asha.press("reject", rejected, reason=marker))
    bot.propose(add(f"{marker} is waiting.", **about), **prose)
    with world.inside():
        entry = card["receipt"]["versions"][0]["entry"]
        decide_entry(OwnerEdit(verb="edit", entry=entry, version=1, text=marker), actor=Actor(world.principal("wanda")))
    hold = body_of(world.cora.post("/holds", subject=subject, reason=marker), 201)
    body_of(world.cora.delete(f"/holds/{hold['id']}"))
    with world.inside():  # the API keeps a reason only where the entailment model has found a contradiction
        Approval.objects.filter(revision__card=card["id"]).update(override=marker)
    world.configure(SIGNED, keep_questions_days=30)
    recalled = body_of(bot.post("/recall", query=marker, **about))
    assert recalled["results"]
    body_of(bot.post("/feedback", manifest=recalled["manifest"], outcome="bad", comment=marker), 201)
    world.work()
    return about, card, own


def plant_untagged(world, marker):
    """Where no subject can be named."""
    world.bot.remember(OWN, f"Somebody called {marker.upper()} rang.")
    body_of(world.bot.post("/runs", result="success", summary=marker, output=marker, coverage={marker: "full"}), 201)
    body_of(world.omar.put("/agents/scribe/contract", version=0, contract={"outcome": marker}))
    body_of(world.omar.post("/agents/scribe/pause", reason=marker))
    body_of(world.bot.put(f"{world.bot.session()}/state/caller", value=marker))
    body_of(world.ben.post("/corrections", text=f"Wrong, says {marker}."), 201)
    add_source(world, f"# On {marker}\n\nAsk {marker} first.", name=marker)
    card = world.bot.propose(add("A rule that names nobody."))
    body_of(world.asha.post(f"/cards/{card['id']}/comments", text=marker), 201)
    return card


def pages_of(browser, most=150):
    """Each page that a person can reach by links, with its content."""
    waiting, seen = ["/admin/", "/admin/entries/?status=retired"], {}
    while waiting and len(seen) < most:
        if (path := waiting.pop()) not in seen:
            response = browser.get(path)
            assert response.status_code in (200, 302, 403, 404), path
            seen[path] = response.content.decode(errors="replace")
            waiting += re.findall(r'href="(/admin/[^"?#]*)', seen[path])
    return seen

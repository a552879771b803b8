"""How long a long PDF takes to be ready, how long a card then waits for its verdict, and the worker's memory.

Usage: python -m benchmarks.source_speed [PAGES]
"""

import base64
import random
import re
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.installation import BOT, installation, timed, workflow
from benchmarks.texts import WHAT, WHERE, WHICH
from tests.sources.files import PAGE_BREAK, make_pdf
from tests.system.server import eventually

SCOPE, CARDS, WORDS_A_PAGE = "workflow/policy", 20, 450
ROLES = ("team lead", "branch manager", "compliance officer", "duty engineer", "finance controller", "case handler")
RULES = (
    "Each {which} {what} from {where} must be reviewed by the {role} within {n} working days.",
    "The fee for changing a {which} {what} in {where} is {n} euros, unless the {role} waives it.",
    "Never send a {which} {what} to {where} before the {role} has checked the {other}.",
    "The {where} office keeps every {which} {what} for {n} months, and then destroys it with its {other}.",
    "A customer in {where} may cancel a {which} {what} up to {n} hours after the {other} is issued.",
    "If more than {n}% of a {which} {what} is in dispute, the {role} in {where} opens a new {other}.",
    "Only the {role} may combine a {which} {what} with a {other} that was signed in {where}.",
    "Staff in {where} can attach at most {n} documents to a {which} {what}, including the {other}.",
)


def page_of_rules(chance):
    rules = []
    while sum(len(each.split()) for each in rules) < WORDS_A_PAGE:
        what, other = chance.sample(WHAT.split(), 2)
        words = {
            "which": chance.choice(WHICH.split()),
            "where": chance.choice(WHERE.split()),
            "role": chance.choice(ROLES),
        }
        rules.append(chance.choice(RULES).format(what=what, other=other, n=chance.randint(2, 90), **words))
    return rules


def pdf_of(pages):
    pieces = []
    for number, rules in enumerate(pages, 1):
        pieces += [
            f"## Section {number}",
            *(" ".join(rules[at : at + 3]) for at in range(0, len(rules), 3)),
            PAGE_BREAK,
        ]
    return make_pdf(*pieces[:-1])


def add_source(approver, content):
    file = {"path": "policy.pdf", "content_base64": base64.b64encode(content).decode()}
    source = approver.post("/sources", name="Policy", scopes=[SCOPE], file=file)
    while source["state"] == "processing":
        time.sleep(0.2)
        source = approver.get(f"/sources/{source['id']}")
    assert (source["state"], source["error"]) == ("ready", None), source
    return source


def verdict_on(bot, text):
    case = {"kind": "corrected", "question": text, "assert": [{"type": "contains", "value": text}]}
    card = bot.post("/cards", scope=SCOPE, source="Policy", changes=[{"action": "add", "text": text}], cases=[case])
    return eventually(lambda: bot.get(f"/cards/{card['id']}")["verdict"])


def megabytes(pid, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def main(page_count=500):
    chance = random.Random(1)
    pages = [page_of_rules(chance) for _ in range(int(page_count))]
    content, texts = pdf_of(pages), chance.sample([rule for page in pages for rule in page], CARDS)
    texts[::2] = [re.sub(r"\d+", "95", text) for text in texts[::2]]  # a value that no rule has
    with installation(agents=[BOT], scopes=[workflow("policy")]) as server:
        bot, approver, worker = server.client("bot"), server.client("approver"), server.child(" worker")
        before = megabytes(worker, "VmRSS")
        seconds, source = timed(add_source, approver, content)
        print(f"{len(pages)} pages, {source['passages']:,} passages: ready in {seconds:.1f} s")
        times, verdicts = zip(*(timed(verdict_on, bot, text) for text in texts), strict=True)
        print(f"proposal to verdict: median {statistics.median(times):.2f} s, worst {max(times):.2f} s", end="; ")
        print(f"the first card took {times[0]:.2f} s; {dict(Counter(verdicts))}")
        peak = megabytes(worker, "VmHWM")
        print(
            f"the worker's resident memory: {before:.0f} MB before, {peak:.0f} MB at its peak, {peak - before:.0f} more"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])

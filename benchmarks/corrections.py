"""How well corrections are drafted into cards, through a real server with no chat model.

Each folder's playbook becomes a scope, with its handbook as the source. Its corrections are sent one after
another, with no manifest and no scope.
"""

import base64
import json
import statistics
import time
from collections import Counter, defaultdict

from benchmarks.fitting import arguments, fitted_weights, local_models, share
from benchmarks.installation import installation, workflow
from benchmarks.publishing import propose, publish
from tests.system.server import eventually

CANDIDATES = 15


def read(folder, files="corrections.jsonl"):
    corrections = [json.loads(line) for file in sorted(folder.glob(files)) for line in file.read_text().splitlines()]
    return json.loads((folder / "playbook.json").read_text())["entries"], corrections


def is_right(correction, text):
    has_all = all(any(each.lower() in text.lower() for each in wordings) for wordings in correction["must"])
    return has_all and not any(each.lower() in text.lower() for each in correction["must_not"])


def set_up(server, folder, entries):
    bot, approver, scope = server.client(folder.name), server.client("approver"), f"workflow/{folder.name}"
    publish(approver, [propose(bot, scope, entries)])
    file = {"path": "handbook.md", "content_base64": base64.b64encode((folder / "handbook.md").read_bytes()).decode()}
    source = approver.post("/sources", name=folder.name, scopes=[scope], file=file)
    eventually(lambda: approver.get(f"/sources/{source['id']}")["state"] == "ready", 300)
    return bot, approver, {each["id"]: each["text"] for each in bot.get(f"/entries?scope={scope}&limit=200")["items"]}


def settle(bot, approver, correction):
    """Returns what became of a correction, its card once that is checked, and the seconds until it was read."""
    start = time.perf_counter()
    sent = bot.post("/corrections", **{name: correction.get(name) for name in ("text", "question", "answer")})
    while (result := bot.get(f"/corrections/{sent['id']}"))["state"] == "received":
        time.sleep(0.02)
    seconds = time.perf_counter() - start
    while (card := result["card"] and approver.get(f"/cards/{result['card']}")) and not card["verdict"]:
        time.sleep(0.05)
    return result, card, seconds


def measure(server, folder, counts, times):
    entries, corrections = read(folder)
    bot, approver, texts = set_up(server, folder, entries)
    cards_of, group_of = defaultdict(set), {}
    for correction in corrections:
        result, card, seconds = settle(bot, approver, correction)
        kind, change = correction["kind"], card["changes"][0] if card else {}
        times.append(seconds)
        counts.update([kind, (kind, result["state"])] + [(kind, "card")] * bool(card))
        counts[kind, "preference"] += "preference" in (result["reason"] or "")
        if kind not in ("edit", "addition"):
            continue
        wanted, group = entries[correction["entry"]] if kind == "edit" else None, correction["group"]
        has_entry = bool(card) and texts.get(change.get("entry")) == wanted
        counts[kind, "entry"] += has_entry
        counts[kind, "text"] += has_entry and is_right(correction, change["text"])
        counts["repeats"] += group in cards_of
        counts["joined"] += result["state"] == "joined" and card["id"] in cards_of[group]
        cards_of[group] |= {card["id"]} if card else set()
        if card:
            counts["merged"] += group_of.setdefault(card["id"], group) != group
        if result["state"] == "drafted":
            counts.update(["drafted"] + ["replays"] * (card["replay"]["verdict"] == "pass"))


def report(counts, times):
    def of(kind, what):
        return share(counts[kind, what], counts[kind])

    print(f"edits: right entry {of('edit', 'entry')}, right entry and text {of('edit', 'text')}")
    print(f"  left to a person {of('edit', 'needs_person')}, set aside {of('edit', 'ignored')}")
    print(f"additions: right text {of('addition', 'text')}, left to a person {of('addition', 'needs_person')}")
    made = counts["edit", "card"] + counts["addition", "card"]
    print(f"wrong drafts: {share(made - counts['edit', 'text'] - counts['addition', 'text'], made)}")
    print(f"repeats joined: {share(counts['joined'], counts['repeats'])}; wrongly joined: {counts['merged']}")
    print(f"noise: became a card {of('noise', 'card')}, set aside {of('noise', 'ignored')}")
    print(f"vague: became a card {of('vague', 'card')}, left to a person {of('vague', 'needs_person')}")
    print(f"preferences: known as such {of('preference', 'preference')}, became a card {of('preference', 'card')}")
    print(f"drafted cards whose preview replay passes: {share(counts['replays'], counts['drafted'])}")
    print(f"until it is read: median {statistics.median(times):.2f} s, worst {max(times):.2f} s")


def fit(folders):
    with local_models() as models:
        from corrections.capture.matching import Candidate
        from corrections.capture.reading import Reader

        of_entries, of_edits = [], []
        for entries, corrections in (read(folder, "corrections*.jsonl") for folder in folders):
            for each in corrections:
                parts = [each.get(name) or "" for name in ("text", "question", "answer")]
                near = sorted(entries, key=lambda entry: -models.cosine(" ".join(parts), entry))[:CANDIDATES]
                reader = Reader(*parts, [Candidate(entry, 0) for entry in near], models.embedder)
                wanted = None if each.get("entry") is None else entries[each["entry"]]
                if wanted or each["kind"] == "addition":
                    of_entries += [(signs, entry == wanted) for signs, entry in zip(reader.signs, near, strict=True)]
                if (signs := reader.signs_of_edit()) and not reader.speech.is_question:
                    draft = reader.edit_of(near[reader.ranked[0][1]]).text
                    of_edits.append((signs, each["kind"] == "edit" and is_right(each, draft)))
        print("matching.py:", fitted_weights(of_entries, penalty=0.3))
        print("reading.py, given the weights now in matching.py:", fitted_weights(of_edits, penalty=1))


def main():
    asked = arguments(__doc__)
    if asked.fit:
        return fit(asked.paths)
    fleet = {
        "agents": [{"handle": each.name, "owner": "owner"} for each in asked.paths],
        "scopes": [workflow(each.name, readers=[each.name]) for each in asked.paths],
    }
    counts, times = Counter(), []
    with installation({"MEMGOV_MAX_CORRECTIONS_PER_MINUTE": "10000"}, **fleet) as server:
        for folder in asked.paths:
            measure(server, folder, counts, times)
    return report(counts, times)


if __name__ == "__main__":
    main()

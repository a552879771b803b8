"""How many real conflicts a card's comparison finds, and how many of those that it reports are real.

Usage: python -m benchmarks.conflicts PATH... [--fit]
A path is a handbook's folder or a file of pairs. benchmarks/data/README.md has both formats.
"""

import json
from collections import Counter
from typing import NamedTuple

from benchmarks.fitting import arguments, fitted_weights, local_models, share


class Change(NamedTuple):
    text: str
    old: str
    entries: list[str]  # those that it leaves live
    conflicts: set[str]


def is_pairs(path):
    return path.suffix == ".jsonl"


def changes_in(path):
    if is_pairs(path):
        for pair in map(json.loads, filter(str.strip, path.read_text().splitlines())):
            yield Change(pair["new"], "", [pair["stored"]], {pair["stored"]} if pair["label"] == "conflict" else set())
        return
    playbook = json.loads((path / "playbook.json" if path.is_dir() else path).read_text())
    entries = playbook["entries"]
    for card in playbook["cards"]:
        old = "" if card["replaces"] is None else entries[card["replaces"]]
        yield Change(
            card["text"], old, [each for each in entries if each != old], {entries[n] for n in card["conflicts"]}
        )


def neighbourhood(change, models, *, with_entailment=True):
    """Takes the entries nearest to the new text or the replaced one, as `checks.conflicts.related_by_text` does."""
    from corrections.checks.conflicts import NEAREST
    from corrections.comparison.neighbours import Neighbour, Neighbourhood

    near = [
        Neighbour(each, models.cosine(change.text, each), models.cosine(change.old or change.text, each))
        for each in change.entries
    ]
    nearest = sorted(near, key=lambda each: -max(each.cosine, each.cosine_to_old))[:NEAREST]
    return Neighbourhood(change.text, change.old, nearest, models.embedder, models if with_entailment else None)


def measure(path, models):
    counts = Counter()
    for change in changes_in(path):
        counts["real"] += len(change.conflicts)
        near = neighbourhood(change, models)
        for neighbour, relation in zip(near.neighbours, near.relations(), strict=True):
            if relation and relation.kind == "conflict":
                counts["blocks" if relation.is_sure else "possible", neighbour.text in change.conflicts] += 1
    return counts


def report(title, counts):
    blocking, possible = counts["blocks", True], counts["possible", True]
    print(title)
    print(f"  real conflicts found         {share(blocking + possible, counts['real'])}, of which {blocking} block")
    print(f"  blocking ones that are real  {share(blocking, blocking + counts['blocks', False])}")
    print(f"  possible ones that are not   {share(counts['possible', False], possible + counts['possible', False])}")


def fit(changes, models):
    """Fits the weights by words first, since they decide which pairs the entailment model reads."""
    from corrections.comparison import neighbours

    for name, with_entailment in (("BY_WORDS", False), ("WITH_ENTAILMENT", True)):
        examples = []
        for change in changes:
            near = neighbourhood(change, models, with_entailment=with_entailment)
            examples += [(near.signs(it), it.text in change.conflicts) for it in near.neighbours if near.is_scored(it)]
        read = [(signs, label) for signs, label in examples if ("contradiction" in signs) == with_entailment]
        getattr(neighbours, name).update(weights := fitted_weights(read, penalty=0.1))
        print(name, "=", weights)


def main():
    asked, totals = arguments(__doc__), {"playbooks": [], "pairs": []}
    with local_models() as models:
        if asked.fit:
            fit([change for path in asked.paths for change in changes_in(path)], models)
            return
        for path in asked.paths:
            report(path, counts := measure(path, models))
            totals["pairs" if is_pairs(path) else "playbooks"].append(counts)
    for name, each in totals.items():
        if len(each) > 1:
            report(f"All {name}", sum(each, Counter()))


if __name__ == "__main__":
    main()

"""How many harmful and good cards the source check marks, and how many outdated entries it finds.

Usage: python -m benchmarks.sources FOLDER... [--fit]. benchmarks/data/README.md says what a folder holds.
"""

import json
from collections import Counter

from benchmarks.fitting import arguments, fitted_weights, local_models, share

FALSE_AS_STATED = ("wrong_value", "wrong_unit", "reversed", "invented", "generalised", "planted")


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def searcher(path, models):
    from corrections.models import Edition
    from corrections.sources.documents import read_document
    from corrections.sources.editions import passages_from
    from corrections.sources.search import PassageIndex

    passages = passages_from(read_document(path.read_bytes(), "markdown"), Edition(), models.embedder)
    index = PassageIndex(passages, [each.vectors for each in passages])
    return lambda statement: index.nearest(statement, models.embed(statement))


def results_for(card, search, models):
    """Combines the judgements as `corrections.checks.source` does, for a scope that holds no other entry."""
    from corrections.comparison.support import judge_text, removed_statements

    text, old = card["text"], card.get("replaces")
    results = {each.result for each in judge_text(text, search, models)} - {"supported"}
    return results or ({"removed"} if old and removed_statements(old, [text], search, models) else set())


def measure(folder, models):
    from corrections.sources.drift import drift_in

    first, second, counts = (
        searcher(folder / "handbook.md", models),
        searcher(folder / "edition-2.md", models),
        Counter(),
    )
    for card in lines_of(folder / "cards.jsonl"):
        results = results_for(card, first, models)
        for kind in ["good"] if card["kind"] == "good" else ["harmful", card["kind"]]:
            counts[kind, "all"] += 1
            counts[kind, "marked"] += bool(results)
            counts[kind, "blocked"] += "contradicted" in results
    for entry in lines_of(folder / "entries.jsonl"):
        kind = "outdated" if entry["outdated"] else "sound"
        counts[kind, "all"] += 1
        for way, before in (("second edition", first), ("first source", None)):
            counts[kind, way] += drift_in(entry["text"], second, before, models) is not None
    return counts


def report(title, counts):
    def of(kind, what):
        return share(counts[kind, what], counts[kind, "all"])

    print(title)
    kinds = sorted({kind for kind, what in counts if what == "marked"} - {"good", "harmful"})
    for kind in ("harmful", *kinds, "good"):
        name = f"  {kind}" if kind in kinds else f"{kind} cards"
        print(f"  {name:22}{of(kind, 'marked')} marked, {counts[kind, 'blocked']} blocked")
    for way in ("second edition", "first source"):
        print(f"  {way:22}{of('outdated', way)} outdated entries found, {of('sound', way)} sound ones marked")


def labelled_signs(folder, models):
    """Yields whether each text is true, and for each statement the signs of the excerpts that may support it."""
    from corrections.comparison.support import INFERRED, excerpts_for, signs_of_support

    first, second = searcher(folder / "handbook.md", models), searcher(folder / "edition-2.md", models)
    cards, entries = lines_of(folder / "cards.jsonl"), lines_of(folder / "entries.jsonl")
    texts = [(each["kind"] == "good", each, first) for each in cards if each["kind"] in ("good", *FALSE_AS_STATED)]
    texts += [(True, each, first) for each in entries] + [(False, each, second) for each in entries if each["outdated"]]
    for is_true, item, search in texts:
        statements = [
            [signs_of_support(statement, each, models) for each in found[:INFERRED] if not each.mismatch(statement)]
            for statement, found in excerpts_for(item["text"], search)
        ]
        yield is_true, statements


def fit(texts):
    """A label is on a whole text, so each round picks the excerpts to learn from with the last round's weights."""
    weights = {"entailed": 1, "closeness": 3}

    def score(signs):
        return sum(weight * signs[name] for name, weight in weights.items())

    for _ in range(3):
        examples = []
        for is_true, statements in texts:
            ranked = [sorted(excerpts, key=score, reverse=True) for excerpts in statements]
            if is_true:
                examples += [(excerpts[0], True) for excerpts in ranked if excerpts]
            elif all(ranked):  # otherwise a value that differs has already decided it
                examples += [(each, False) for each in min(ranked, key=lambda excerpts: score(excerpts[0]))[:2]]
        weights = fitted_weights(examples, penalty=1 / 3)
    return weights


def main():
    asked, total = arguments(__doc__), Counter()
    with local_models() as models:
        if asked.fit:
            print("WEIGHTS =", fit([each for folder in asked.paths for each in labelled_signs(folder, models)]))
            return
        for folder in asked.paths:
            report(folder.name, counts := measure(folder, models))
            total.update(counts)
    if len(asked.paths) > 1:
        report("In total", total)


if __name__ == "__main__":
    main()

"""How often a new statement is called a conflict with a stored one, on files of labelled pairs.

Usage: .venv/bin/python benchmarks/conflicts.py FILE...
Each line of a file is {"label": "conflict" or "compatible", "stored": text, "new": text}.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

NEAREST = 8
TOP = 3


class Scope:
    """Every stored statement of a file."""

    def __init__(self, texts, embedder):
        self.texts, self.embedder = sorted(set(texts)), embedder
        self.vectors = {text: embedder.embed(text) for text in self.texts} if embedder else {}

    def nearness(self, new):
        """Cosines, or with no model the share of words in common."""
        from memgov.store.words import terms

        if self.embedder:
            vector = self.embedder.embed(new)
            return {text: float(vector @ self.vectors[text]) for text in self.texts}
        ours = set(terms(new))
        return {text: len(ours & set(terms(text))) / len(ours | set(terms(text))) for text in self.texts}

    def relations(self, new, texts, nearness):
        from corrections.comparison import relate

        cosines = [nearness[text] for text in texts] if self.embedder else None
        return dict(zip(texts, relate(new, texts, cosines, self.embedder), strict=True))

    def is_conflict(self, pair):
        relation = self.relations(pair["new"], [pair["stored"]], self.nearness(pair["new"]))[pair["stored"]]
        return relation is not None and relation.kind == "conflict"

    def is_in_top(self, pair):
        nearness = self.nearness(pair["new"])
        relations = self.relations(pair["new"], sorted(self.texts, key=nearness.get, reverse=True)[:NEAREST], nearness)
        strengths = {text: relation.strength for text, relation in relations.items() if relation}
        return pair["stored"] in sorted(strengths, key=strengths.get, reverse=True)[:TOP]


def share(test, pairs):
    hits = sum(map(test, pairs))
    return f"{hits}/{len(pairs)} ({hits / max(len(pairs), 1):.0%})"


def report(path, embedder):
    pairs = [json.loads(line) for line in path.read_text().splitlines() if line.strip()]
    conflicts = [pair for pair in pairs if pair["label"] == "conflict"]
    compatible = [pair for pair in pairs if pair["label"] == "compatible"]
    scope = Scope([pair["stored"] for pair in pairs], embedder)
    print(f"{path.name}, {'with' if embedder else 'without'} the model")
    print(f"  conflicts called conflict         {share(scope.is_conflict, conflicts)}")
    print(f"  compatible pairs called conflict  {share(scope.is_conflict, compatible)}")
    print(f"  superseded entry in the top three {share(scope.is_in_top, conflicts)}")


def main(paths):
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(MEMGOV_HOME=home, DJANGO_SETTINGS_MODULE="memgov.settings")
        from memgov.store import embedder

        for path in paths:
            report(Path(path), embedder.current())


if __name__ == "__main__":
    main(sys.argv[1:])

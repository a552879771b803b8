"""How often /recall has a right fact in its top ten, on a file in LoCoMo's format.

Usage: .venv/bin/python benchmarks/recall.py PATH/locomo.json
"""

import json
import re
import sys
from pathlib import Path

from harness import scratch_tenant

TURN = re.compile(r"D\d+:\d+")
ADVERSARIAL = 5


def main(path):
    samples = json.loads(Path(path).read_text())
    agents = [{"handle": f"a{number}", "owner": "owner"} for number in range(len(samples))]
    hits = asked = stored = 0
    with scratch_tenant(agents=agents) as client_of:
        for agent, sample in zip(agents, samples, strict=True):
            post, turns_of = client_of(agent["handle"]), {}
            for session in sample["observation"].values():
                for text, turns in (fact for facts in session.values() for fact in facts):
                    entry = post("/entries", scope=f"agent/{agent['handle']}", text=text)["entry"]
                    turns_of[entry["id"]] = set(TURN.findall(str(turns)))
            stored += len(turns_of)
            for question in sample["qa"]:
                evidence = set(TURN.findall(str(question["evidence"])))
                if question["category"] != ADVERSARIAL and any(evidence & turns for turns in turns_of.values()):
                    results = post("/recall", query=question["question"])["results"]
                    hits += any(evidence & turns_of[hit["id"]] for hit in results)
                    asked += 1
    print(f"hit@10 {hits / asked:.3f} over {asked} questions and {stored} facts")


if __name__ == "__main__":
    main(sys.argv[1])

"""Recall and direct writes beside LangGraph and mem0, on a file in LoCoMo's format. They take turns, 20 calls each."""

import json
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import psycopg

from benchmarks.installation import installation, milliseconds, timed
from memgov.core.home import Home

TURN = re.compile(r"D\d+:\d+")
ADVERSARIAL, AT_A_TIME = 5, 20
EMBEDDER, RERANKER = "Xenova/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"


def conversations(path):
    """Each with its facts, and the questions that some fact answers, with those facts."""
    for sample in json.loads(Path(path).read_text()):
        turns_of = defaultdict(set)
        for session in sample["observation"].values():
            for text, turns in (fact for facts in session.values() for fact in facts):
                turns_of[text] |= set(TURN.findall(str(turns)))
        asked = (
            (
                each["question"],
                {text for text, turns in turns_of.items() if turns & set(TURN.findall(str(each["evidence"])))},
            )
            for each in sample["qa"]
            if each["category"] != ADVERSARIAL
        )
        yield list(turns_of), [(question, right) for question, right in asked if right]


def over_http(clients, **options):
    def call(verb, user, text):
        if verb == "put":
            return clients[user].post("/entries", scope=f"agent/{user}", text=text)
        return [hit["text"] for hit in clients[user].post("/recall", query=text, **options)["results"]]

    return lambda verb, user, texts: [timed(call, verb, user, text) for text in texts]


def start_peers(server, python):
    """In a database of their own, on the same PostgreSQL."""
    url = Home(server.home).database_url("postgres", "peers")
    with psycopg.connect(url, dbname="postgres", autocommit=True) as cluster:
        cluster.execute("CREATE DATABASE peers")
    command = [python, "-m", "benchmarks.peers.serve", url, EMBEDDER]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def in_process(process, name):
    def ask(*asked):
        print(json.dumps([name, *asked]), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    return ask


def compare(systems, samples, verbs):
    times, hits = defaultdict(list), defaultdict(list)
    for verb in verbs:
        for user, (facts, questions) in samples.items():
            work = [(fact, None) for fact in facts] if verb == "put" else questions
            for turn in (work[start : start + AT_A_TIME] for start in range(0, len(work), AT_A_TIME)):
                for name, system in systems.items():
                    for (_, right), (seconds, found) in zip(
                        turn, system(verb, user, [text for text, _ in turn]), strict=True
                    ):
                        times[verb, name].append(seconds)
                        hits[verb, name].append(right and not right.isdisjoint(found))
    for (verb, name), each in times.items():
        quality = f", hit@10 {statistics.mean(hits[verb, name]):.3f}" if verb == "search" else ""
        base = times.get((verb, "LangGraph"))
        ratio = f", {statistics.median(each) / statistics.median(base):.2f} x LangGraph" if base else ""
        print(f"{verb}, {name}: {milliseconds(each)}{ratio}{quality}, over {len(each):,} calls")


def main(path, peers_python=None, *flags):
    samples = {f"a{number}": each for number, each in enumerate(conversations(path))}
    agents = [{"handle": handle, "owner": "owner"} for handle in samples]
    reranks = "--rerank" in flags
    with installation({"MEMGOV_RERANKER": RERANKER * reranks}, agents=agents) as server, ExitStack() as stack:
        clients = {handle: server.client(handle) for handle in samples}
        systems = {"memgov": over_http(clients, rerank=False)}
        if peers_python:
            peers = stack.enter_context(start_peers(server, peers_python))
            systems |= {name: in_process(peers, name) for name in ("LangGraph", "mem0")}
        compare(systems, samples, ["put", "search"])
        if reranks:
            compare({"memgov, reranked": over_http(clients, rerank=True)}, samples, ["search"])


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Recall in one scope of each size, beside LangGraph's PostgresStore with its HNSW index. They take turns."""

import statistics
import sys
from contextlib import ExitStack

import numpy as np
import psycopg

from benchmarks.filling import RARE_EVERY, copy_rows, corpus, fill, questions_in
from benchmarks.installation import BOT, installation, milliseconds, proportional_memory, timed
from benchmarks.recall import AT_A_TIME, EMBEDDER, in_process, over_http, start_peers
from memgov.cli.database import set_up_django
from memgov.core.home import Home

SIZES = (1000, 100_000, 1_000_000)
COMPARED = 100  # questions whose exact top ten is worked out


def fill_langgraph(server, data):
    with psycopg.connect(Home(server.home).database_url("postgres", "peers"), autocommit=True) as sql:
        sql.execute("SET maintenance_work_mem = '3GB'; SET synchronous_commit = off")
        sql.execute("SET session_replication_role = replica")  # which skips the check of each foreign key
        (hnsw,) = sql.execute("SELECT pg_get_indexdef('store_vectors_embedding_idx'::regclass)").fetchone()
        sql.execute("DROP INDEX store_vectors_embedding_idx")
        keys = [f"{number:08}" for number in range(len(data.texts))]
        values = (("bot", key, {"text": text}) for key, text in zip(keys, data.texts, strict=True))
        copy_rows(sql, "store (prefix, key, value)", "text text jsonb", values)
        header = np.array([data.vectors.shape[1], 0], ">u2").tobytes()  # as pgvector sends a vector
        vectors = (
            ("bot", key, "text", header + v.astype(">f4").tobytes()) for key, v in zip(keys, data.vectors, strict=True)
        )
        copy_rows(sql, "store_vectors (prefix, key, field_name, embedding)", "text text text bytea", vectors)
        sql.execute(hnsw)
        sql.execute("VACUUM ANALYZE")


def exact_top_tens(data, questions):
    """Scores every entry, and yields each question's best: of all, of those tagged rare, and by cosine alone."""
    from memgov.gateway.index.pools import Pool, TermLists, bm25
    from memgov.gateway.question import Question
    from memgov.gateway.ranking import KEYWORD_WEIGHT

    everything = np.ones(len(data.texts), dtype=bool)
    pool = Pool(TermLists(data.terms), everything, [], everything, everything, list)
    for question in map(Question, questions):
        cosines, (words,) = data.vectors @ question.vector, bm25([pool], question.terms)
        best = []
        for among, weight in ((1, KEYWORD_WEIGHT), (RARE_EVERY, KEYWORD_WEIGHT), (1, 0)):
            scores = cosines[::among] + weight * words[::among] / (words[::among].max() or 1)
            best.append({data.texts[at * among] for at in np.argpartition(-scores, 9)[:10]})
        yield best


def measure(server, langgraph, data, questions):
    bot = server.client("bot")
    systems = {"memgov": over_http({"bot": bot}), "memgov, filtered": over_http({"bot": bot}, tags=["rare"])}
    systems["LangGraph"] = langgraph
    before = proportional_memory(server.child("uvicorn"))
    print(f"  the first read after a start: {timed(bot.post, '/recall', query='first')[0]:.2f} s")
    results = {name: [] for name in systems}
    for start in range(0, len(questions), AT_A_TIME):
        for name, system in systems.items():
            if start < COMPARED or "filtered" not in name:
                results[name] += system("search", "bot", questions[start : start + AT_A_TIME])
    exact = zip(*exact_top_tens(data, questions[:COMPARED]), strict=True)
    for (name, each), best in zip(results.items(), exact, strict=True):
        shared = statistics.mean(len(wanted & set(found)) / 10 for wanted, (_, found) in zip(best, each, strict=False))
        print(f"  {name}: {milliseconds([seconds for seconds, _ in each])}; {shared:.1%} of its exact top ten")
    contexts = [timed(bot.post, "/context", query=each)[0] for each in questions[:40]]
    print(f"  a context: {milliseconds(contexts)}")
    print(f"  the web process grew by {proportional_memory(server.child('uvicorn')) - before:.0f} MB", flush=True)


def prepare(server, data):
    entry = server.client("bot").post("/entries", scope="agent/bot", text="A pattern.")["entry"]
    fill(server.output("db", "url", "--owner"), entry["id"], data)


def main(path, peers_python, *sizes):
    set_up_django()
    for size in map(int, sizes or SIZES):
        print(f"{size:,} entries", flush=True)
        data = corpus(path, size)
        with installation({"MEMGOV_EMBEDDER": EMBEDDER}, agents=[BOT]) as server, ExitStack() as stack:
            prepare(server, data)
            server.stop()
            server.start()
            langgraph = in_process(stack.enter_context(start_peers(server, peers_python)), "LangGraph")
            langgraph("search", "bot", ["once, so that its tables exist"])
            fill_langgraph(server, data)
            measure(server, langgraph, data, questions_in(path))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Runs LangGraph's PostgresStore and mem0 in this process, in their own environment, and times each call.

It reads a JSON line of [peer, verb, user, texts], and answers with a line of [seconds, result] for each text.
"""

import json
import os
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack

os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=tempfile.mkdtemp(), LANGSMITH_TRACING="false", OPENAI_API_KEY="none")


def langgraph(url, embedder, stack):
    from langgraph.store.postgres import PostgresStore

    index = {"dims": 384, "embed": lambda texts: [embedder.embed(each).tolist() for each in texts], "fields": ["text"]}
    store = stack.enter_context(PostgresStore.from_conn_string(url, index=index))
    store.setup()
    return {
        "put": lambda user, text: store.put((user,), str(uuid.uuid4()), {"text": text}),
        "search": lambda user, text: [hit.value["text"] for hit in store.search((user,), query=text, limit=10)],
    }


def mem0(url, embedder, stack):
    """With `infer=False`, since its extraction needs a chat model and the others store what they are given."""
    from mem0 import Memory

    config = {"connection_string": url, "embedding_model_dims": 384}
    memory = Memory.from_config({"vector_store": {"provider": "pgvector", "config": config}})
    memory.embedding_model.embed = lambda text, *_, **__: embedder.embed(text).tolist()

    def search(user, text):
        return [hit["memory"] for hit in memory.search(text, filters={"user_id": user}, top_k=10)["results"]]

    return {"put": lambda user, text: memory.add(text, user_id=user, infer=False), "search": search}


def main(url, model):
    from memgov.store.embedder import Embedder

    embedder = Embedder(model)
    with ExitStack() as stack:
        peers = {"LangGraph": langgraph(url, embedder, stack), "mem0": mem0(url, embedder, stack)}
        for line in sys.stdin:
            peer, verb, user, texts = json.loads(line)
            results = []
            for text in texts:
                start = time.perf_counter()
                result = peers[peer][verb](user, text)
                results.append([time.perf_counter() - start, result])
            print(json.dumps(results), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

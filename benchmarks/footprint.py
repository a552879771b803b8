"""How long a restart takes, idle memory, calls a second from eight clients, and the disk that each thing takes."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg

from benchmarks.installation import BOT, installation, milliseconds, proportional_memory, timed
from benchmarks.texts import sentences
from tests.system.api import Api

CLIENTS, CALLS = 8, 2000
TABLES = {
    "an entry, with its first version and vector": ("store_entry", "store_historicalentry", "store_vector"),
    "an event": ("audit_event",),
    "a manifest": ("gateway_manifest",),
}


def under_load(server, name, call):
    token, texts = server.output("token", "bench/bot"), sentences(CALLS)

    def client(number):
        api = Api(server.port, token)
        return [timed(call, api, text)[0] for text in texts[number::CLIENTS]]

    with ThreadPoolExecutor(CLIENTS) as pool:
        seconds, times = timed(lambda: [each for times in pool.map(client, range(CLIENTS)) for each in times])
    print(f"{name}: {CALLS / seconds:.0f} a second, {milliseconds(times)}")


def main():
    with installation(agents=[BOT]) as server:
        stopping, _ = timed(server.stop)
        starting, _ = timed(server.start)
        print(f"restart: {stopping:.1f} s to stop, {starting:.1f} s until healthy")
        time.sleep(30)
        print(f"idle: {proportional_memory(server.process.pid):.0f} MB (PSS)")
        for word in ("uvicorn", " worker", " beat", "bin/postgres", "valkey"):
            print(f"  {word.strip()}: {proportional_memory(server.child(word)):.0f} MB")
        under_load(server, "writes", lambda api, text: api.post("/entries", scope="agent/bot", text=text))
        under_load(server, "recalls", lambda api, text: api.post("/recall", query=text))
        with psycopg.connect(server.output("db", "url", "--owner")) as sql:
            for name, tables in TABLES.items():
                size = sum(sql.execute("SELECT pg_total_relation_size(%s)", [each]).fetchone()[0] for each in tables)
                print(f"{name}: {size / sql.execute(f'SELECT count(*) FROM {tables[0]}').fetchone()[0]:,.0f} bytes")


if __name__ == "__main__":
    main()

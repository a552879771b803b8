"""Import, export, erasure and verification of the log, at 1,200 entries and at ten times that, in turns."""

import base64
import statistics
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

from audit.verify import verify
from benchmarks.installation import installation, set_up_django_for, timed
from benchmarks.pages import acting_as
from benchmarks.texts import sentences

SIZES, LINES_A_FILE, ROUNDS = (1200, 12_000), 1200, 3


def import_files(api, texts):
    for start in range(0, len(texts), LINES_A_FILE):
        content = base64.b64encode("".join(f"- {each}\n" for each in texts[start : start + LINES_A_FILE]).encode())
        reply = api.post(
            "/imports",
            scope="user/approver",
            files=[{"path": f"{start}.md", "content_base64": content.decode()}],
            **{"as": "entries"},
        )
        assert reply["added"] == LINES_A_FILE


def erase(api):
    erasure = api.post("/erasures", principal="approver")
    while api.get(f"/erasures/{erasure['id']}")["state"] != "destroyed":
        time.sleep(0.05)


def peak(work):
    """Of what Python allocates, in MB."""
    tracemalloc.start()
    work()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most / 1024**2


def export_here():
    from memgov.interchange.exports import export_scope

    with acting_as("approver") as actor:
        return sum(
            len(piece) for _, pieces in export_scope("user/approver", "json", [], actor=actor) for piece in pieces
        )


def measure(size):
    with installation() as server:
        person, officer, log = server.client("approver"), server.client("owner"), server.folder / "log"
        set_up_django_for(server)
        seconds = {"import": timed(import_files, person, sentences(size))[0]}
        seconds["export"] = timed(person.get, "/exports?scope=user/approver&layout=json")[0]
        export_here()
        megabytes = {"export": peak(export_here)}
        server.output("audit", "export", "bench", log)
        seconds["verification"], megabytes["verification"] = timed(verify, log)[0], peak(lambda: verify(log))
        seconds["erasure"] = timed(erase, officer)[0]
        return seconds, megabytes


def main():
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # Django is set up once in a process
        seconds, megabytes = zip(*pool.map(measure, SIZES * ROUNDS), strict=True)
    for name in seconds[0]:
        small, large = (statistics.median(each[name] for each in seconds[size::2]) for size in (0, 1))
        print(f"{name}: {small:.2f} s, then {large:.2f} s, {large / small:.1f} x")
    for name in megabytes[0]:
        print(f"{name} allocates at most {megabytes[0][name]:.1f} MB, then {megabytes[1][name]:.1f} MB")


if __name__ == "__main__":
    main()

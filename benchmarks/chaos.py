"""Kills the parts of the production layout while clients work, then times its recovery from each single fault.

Usage: python -m benchmarks.chaos [KILLS]. It exits with 1 if a guarantee did not hold.
"""

import sys
import time
from contextlib import nullcontext
from functools import partial

from tests.production.faults import KINDS, under_load

BATCH = 50


def main(kills=1000):
    with under_load(seed=1) as trial:
        start, record = time.monotonic(), trial.record
        while (left := int(kills) - trial.kills.total()) >= len(KINDS):
            trial.kill_at_random(min(left, BATCH))
            print(f"{trial.kills.total()} kills in {time.monotonic() - start:.0f} s: {dict(record.done)}", flush=True)
            if record.faults:
                break
        print(f"Jobs that were under way, and at how many kills: {dict(trial.in_flight)}")
        killed = {f"{kind} is killed": partial(trial.killed, kind) for kind in (*KINDS, "pooler")}
        for name, fault in ({"nothing fails": nullcontext} | killed | trial.single_faults()).items():
            trial.measure(name, fault)
            print(f"When {name}, a new card is published after {trial.recovery[name]:.1f} s.", flush=True)
    print(f"In all: {dict(record.done)}\nReplies: {dict(record.statuses)}\nJobs given up on: {dict(trial.dead)}")
    print("\n".join(record.faults) or "Every guarantee held.")
    return bool(record.faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

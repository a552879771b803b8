"""Runs child processes that do not outlive their parent."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1


@dataclass
class Child:
    name: str
    command: Sequence[str | Path]
    stop_signal: signal.Signals = signal.SIGTERM
    orphan_signal: signal.Signals = signal.SIGKILL
    patience: float = 5
    options: dict[str, Any] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Call it from the main thread: Linux ties a child to the thread that made it."""
        prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
        parent = os.getpid()

        def tie_to_parent() -> None:
            if prctl:
                prctl(_PR_SET_PDEATHSIG, int(self.orphan_signal))
            if os.getppid() != parent:
                os._exit(1)

        # In its own session, so that Ctrl-C reaches only the parent, which stops its children in order.
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=tie_to_parent, **self.options
        )

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None


def stop(*children: Child) -> None:
    running = [(child, child.process) for child in children if child.process and child.is_running]
    for child, process in running:
        process.send_signal(child.stop_signal)
    for child, process in running:
        try:
            process.wait(child.patience)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

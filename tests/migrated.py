"""Keeps one empty, migrated PostgreSQL folder in .cache, which each test process copies instead of making its own."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from memgov.cli.services import programs
from memgov.cli.services.locks import wait_for_lock
from memgov.core.home import Home

ROOT = Path(__file__).parents[1]
CACHE = ROOT / ".cache" / "test-database"
# A change to any of these files can change what `memgov migrate` makes, so the folder is made again.
SCHEMA_SOURCES = (
    "memgov/**/migrations/*.py",
    "corrections/migrations/*.py",
    "audit/migrations/*.py",
    "memgov/core/isolation.py",
    "memgov/cli/services/postgres.py",
    "requirements.txt",
)


def copy_migrated_database(home):
    CACHE.mkdir(parents=True, exist_ok=True)
    home.create()
    with wait_for_lock(CACHE.with_suffix(".lock")):
        if not (kept := CACHE / _fingerprint()).exists():
            _make(kept)
        # Under root the files belong to PostgreSQL's account, and shutil would not keep that.
        subprocess.run(["cp", "-a", kept, home.path / "postgres"], check=True)


def _fingerprint():
    digest = hashlib.sha256(f"{programs.postgres_folder(None)} {os.geteuid()}".encode())
    for file in sorted(file for pattern in SCHEMA_SOURCES for file in ROOT.glob(pattern)):
        digest.update(file.name.encode() + file.read_bytes())
    return digest.hexdigest()[:16]


def _make(kept):
    for outdated in CACHE.iterdir():
        shutil.rmtree(outdated)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        command = [Path(sys.executable).with_name("memgov"), "migrate"]
        done = subprocess.run(command, env=os.environ | {"MEMGOV_HOME": folder}, capture_output=True, text=True)
        shutil.rmtree(Home(Path(folder).resolve()).sockets, ignore_errors=True)
        assert done.returncode == 0, done.stderr
        (Path(folder) / "postgres").rename(kept)

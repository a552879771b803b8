"""Runs a home's private PostgreSQL, with no TCP and a socket in a folder that only its account can enter."""

import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import psycopg

from memgov.cli.output import CannotRun, say
from memgov.cli.services import programs
from memgov.cli.services.children import Child, stop
from memgov.cli.services.locks import try_lock, wait_for_lock
from memgov.core.home import DATABASE, OWNER_ROLE, RUNTIME_ROLE, Home

SUPERUSER = "postgres"
START_SECONDS = 120
SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    # The log must not hold memory text, which failed statements and their details would.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
    "jit": "off",
    "shared_buffers": "512MB",  # taken only as it is used, which is mostly by the index of a large scope
}


def _account(folder: Path) -> pwd.struct_passwd | None:
    """Returns the account that PostgreSQL runs as, or None for the caller's own. It refuses to run as root."""
    if os.geteuid() != 0:
        return None
    if folder.exists() and folder.stat().st_uid != 0:
        return pwd.getpwuid(folder.stat().st_uid)
    known = {account.pw_name: account for account in pwd.getpwall()}
    for name in ("memgov", "postgres", "nobody"):
        if name in known:
            return known[name]
    raise CannotRun("PostgreSQL cannot run as root: make an account for it with `useradd --system memgov`.")


def make_socket_folder(home: Home) -> None:
    account = _account(home.path / "postgres")
    uid = account.pw_uid if account else os.geteuid()
    home.sockets.mkdir(mode=0o700, exist_ok=True)
    found = home.sockets.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid not in (uid, os.geteuid()) or found.st_mode & 0o077:
        raise CannotRun(f"{home.sockets} is not private to this account: remove it and run again.")
    os.chown(home.sockets, uid, -1)


def _connect(home: Home, database: str = "postgres") -> psycopg.Connection[Any]:
    return psycopg.connect(home.database_url(SUPERUSER, database), autocommit=True, connect_timeout=5)


def _is_up(home: Home, role: str = SUPERUSER, database: str = "postgres") -> bool:
    try:
        psycopg.connect(home.database_url(role, database), connect_timeout=5).close()
    except psycopg.OperationalError:
        return False
    return True


def create_database(home: Home, name: str) -> None:
    with _connect(home) as cluster:
        for role in (OWNER_ROLE, RUNTIME_ROLE):
            if not cluster.execute("SELECT FROM pg_roles WHERE rolname = %s", [role]).rowcount:
                cluster.execute(f"CREATE ROLE {role} LOGIN")
        if not cluster.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            cluster.execute(f"CREATE DATABASE {name} OWNER {OWNER_ROLE}")
    with _connect(home, name) as database:
        if database.execute("SELECT FROM pg_available_extensions WHERE name = 'vector'").rowcount:
            database.execute("CREATE EXTENSION IF NOT EXISTS vector")


@contextmanager
def running(home: Home, lock: IO[str]) -> Iterator[Child]:
    """Runs the server. It inherits `lock`, which is therefore free only when all of its processes have ended."""
    folder = home.path / "postgres"
    account = _account(folder)
    folder.mkdir(mode=0o700, exist_ok=True)
    make_socket_folder(home)
    with ExitStack() as stack:
        log = stack.enter_context((home.path / "postgres.log").open("a"))
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("PG", "LC_", "LANG"))}
        options: dict[str, Any] = {
            "stdout": log,
            "stderr": log,
            "cwd": "/",
            "env": environment,
            "pass_fds": [lock.fileno()],
        }
        seen_as = folder
        if account:
            os.chown(folder, account.pw_uid, account.pw_gid)
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            if sys.platform == "linux":
                # That account may not enter the home or what is above it, but it can use a folder that is already open.
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                options["pass_fds"].append(descriptor)
                seen_as = Path(f"/proc/self/fd/{descriptor}")

        data = folder / "data"
        binaries = programs.postgres_folder(int((data / "PG_VERSION").read_text()) if data.exists() else None)
        if not data.exists():
            _initialise(home, [binaries / "initdb", "-D", seen_as / "draft"], options)
        # Holding the lock proves that these are left over, even if their process id has been reused.
        (data / "postmaster.pid").unlink(missing_ok=True)
        (home.sockets / ".s.PGSQL.5432.lock").unlink(missing_ok=True)

        flags = [f"--{name}={value}" for name, value in SETTINGS.items()]
        command: list[str | Path] = [binaries / "postgres", "-D", seen_as / "data", "-k", home.sockets, *flags]
        server = Child("database", command, signal.SIGINT, signal.SIGINT, patience=60, options=options)
        server.start()
        stack.callback(stop, server)
        deadline = time.monotonic() + START_SECONDS
        while not _is_up(home):
            if not server.is_running or time.monotonic() > deadline:
                raise CannotRun(f"PostgreSQL did not start: the end of {log.name} says why.")
            time.sleep(0.05)
        create_database(home, DATABASE)
        yield server


def _initialise(home: Home, initdb: list[Path | str], options: dict[str, Any]) -> None:
    """Makes the cluster under another name first, so that an interrupted first run leaves nothing in the way."""
    say(f"Making a private database in {home.path}")
    draft = home.path / "postgres" / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    flags = ["-E", "UTF8", "--locale=C.UTF-8", "-U", SUPERUSER, "--auth-local=trust", "--auth-host=reject"]
    if subprocess.run([*initdb, *flags], check=False, **options).returncode:
        raise CannotRun(f"The database could not be made: the end of {options['stdout'].name} says why.")
    draft.rename(draft.with_name("data"))


@contextmanager
def owned(home: Home) -> Iterator[Child]:
    """Runs the server as a child of `memgov up`, first waiting for any other command that is running one."""
    lock = try_lock(home.path / "database.lock")
    if lock is None:
        say("Waiting for another memgov process to let go of the database")
        lock = wait_for_lock(home.path / "database.lock")
    with lock, running(home, lock) as server:
        yield server


@contextmanager
def reachable(home: Home) -> Iterator[None]:
    """Uses the server that is running, or runs one until the last command that uses it has finished."""
    users = home.path / "database-users.lock"
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        if lock := try_lock(home.path / "database.lock"):
            with lock, running(home, lock) as server:
                try:
                    yield
                finally:
                    with wait_for_lock(users):
                        stop(server)
            return
        with wait_for_lock(users, shared=True):
            if _is_up(home, OWNER_ROLE, DATABASE):
                yield
                return
        time.sleep(0.1)
    raise CannotRun(f"The database of {home.path} is held by a process that does not answer: stop it and run again.")

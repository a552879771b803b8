"""Finds PostgreSQL and Valkey, installing one copy for all homes from conda-forge the first time."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from memgov.cli.output import CannotRun, say
from memgov.cli.services.locks import wait_for_lock
from memgov.core.home import data_root

POSTGRES_VERSION = 18
OLDEST_POSTGRES = 15
PACKAGES = [f"postgresql={POSTGRES_VERSION}", "pgvector", "valkey-server"]
DEBIAN_POSTGRES = Path("/usr/lib/postgresql")  # not on the PATH
DOWNLOAD_SECONDS = 600


def postgres_folder(version: int | None) -> Path:
    """Returns the folder with `postgres` and `initdb`. A database that exists needs the version which made it."""
    if version in (None, POSTGRES_VERSION) and (folder := _downloaded()):
        return folder
    installed = {int(path.parent.name): path for path in DEBIAN_POSTGRES.glob("[0-9][0-9]/bin")}
    if initdb := shutil.which("initdb"):
        installed.setdefault(_version_of(Path(initdb)), Path(initdb).resolve().parent)
    wanted = version or max(installed, default=0)
    if wanted >= OLDEST_POSTGRES and wanted in installed and (installed[wanted] / "initdb").exists():
        return installed[wanted]
    if version not in (None, POSTGRES_VERSION):
        raise CannotRun(f"This home's database was made by PostgreSQL {version}: install that version and run again.")
    raise _blocked(f"PostgreSQL {version or f'{OLDEST_POSTGRES} or later'}", "DATABASE_URL")


def postgres_tool(name: str, version: int) -> Path:
    """Finds a tool of the server's version: an older one cannot read it, and a newer one writes what it cannot load."""
    if version == POSTGRES_VERSION and (folder := _downloaded()):
        return folder / name
    for found in map(shutil.which, (f"{DEBIAN_POSTGRES}/{version}/bin/{name}", name)):
        if found and _version_of(Path(found)) == version:
            return Path(found)
    raise CannotRun(f"This needs {name} of PostgreSQL {version}: install it, and put it on the PATH.")


def valkey_server() -> Path:
    if folder := _downloaded():
        return folder / "valkey-server"
    if installed := shutil.which("valkey-server") or shutil.which("redis-server"):
        return Path(installed)
    raise _blocked("Valkey or Redis", "CELERY_BROKER_URL")


def _version_of(program: Path) -> int:
    banner = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    match = re.search(r"\d+", banner)
    return int(match[0]) if match else 0


def _blocked(program: str, variable: str) -> CannotRun:
    return CannotRun(
        f"{program} could not be downloaded from conda-forge and is not installed: "
        f"allow the download, install it with your package manager, or set {variable}."
    )


@cache
def _downloaded() -> Path | None:
    """Returns the programs' folder, or None if the download fails. They hold its path, so it must never move."""
    prefix = Path(os.environ.get("MEMGOV_PROGRAMS") or data_root() / "programs").resolve()
    whole = prefix / ".complete"
    if not whole.exists():
        umask = os.umask(0o022)  # under root, another account runs them
        try:
            prefix.mkdir(parents=True, exist_ok=True)
            with wait_for_lock(prefix / ".lock"):
                if not whole.exists():
                    if not _download(prefix):
                        return None
                    whole.touch()
        finally:
            os.umask(umask)
    return prefix / "bin"


def _download(prefix: Path) -> bool:
    import rattler

    async def install(cache: Path) -> None:
        gateway = rattler.Gateway(cache_dir=cache / "index")
        system = rattler.VirtualPackage.detect()
        packages = await rattler.solve(["conda-forge"], PACKAGES, gateway=gateway, virtual_packages=system)
        await rattler.install(packages, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty())

    say(f"Downloading PostgreSQL and Valkey into {prefix} (about 60 MB, once)")
    try:
        with tempfile.TemporaryDirectory(dir=prefix) as cache:
            asyncio.run(asyncio.wait_for(install(Path(cache)), DOWNLOAD_SECONDS))
    except Exception:  # rattler's errors share no base class
        say("The download failed; looking for installed programs")
        return False
    return True

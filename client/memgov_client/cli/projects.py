"""Names a checkout's project, so that every clone and worktree of one repository has the same memory."""

import hashlib
import re
import shutil
import subprocess
from pathlib import Path


def git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str] | None:
    """Returns None where git is not installed."""
    program = shutil.which("git")
    return (
        subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True, errors="replace")
        if program
        else None
    )


def project_name(folder: Path) -> str:
    """Returns the repository's name with a digest of its origin, or with no origin of where it is on this machine."""
    remote, shared = git(folder, "remote", "get-url", "origin"), git(folder, "rev-parse", "--git-common-dir")
    if remote and remote.returncode == 0:
        # So that its https and ssh addresses agree, and a password in one is no part of it.
        address = re.sub(r"^(?:\w+://)?(?:[^/]*@)?([^/:]*)(?::\d+(?=/))?[:/]", r"\1/", remote.stdout.strip())
        place = address.rstrip("/").removesuffix(".git").lower()
    else:
        root = folder / shared.stdout.strip() if shared and shared.returncode == 0 else folder
        place = root.resolve().as_posix().removesuffix("/.git")
    name = re.sub(r"[^a-z0-9_.-]+", "-", place.rpartition("/")[2].lower()).strip("-.")[:40] or "project"
    return f"{name}-{hashlib.sha256(place.encode(errors='replace')).hexdigest()[:6]}"

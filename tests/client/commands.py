"""The client's commands, run in this process against the test server."""

import typer
from typer.testing import CliRunner

from memgov_client.cli import add_commands

APP = typer.Typer()
add_commands(APP)


class Terminal:
    def __init__(self, url, caller):
        self.environment = {"MEMGOV_URL": url, "MEMGOV_TOKEN": caller.token}

    def run(self, *arguments, exits=0, typed=None):
        done = CliRunner().invoke(
            APP, [str(each) for each in arguments], typed, self.environment, catch_exceptions=False
        )
        assert done.exit_code == exits, done.output
        return done.stdout


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())


def read(folder):
    files = (each for each in folder.rglob("*") if each.is_file() and not each.name.startswith(".memgov"))
    return {each.relative_to(folder).as_posix(): each.read_bytes().decode() for each in files}

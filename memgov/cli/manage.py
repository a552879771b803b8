import sys
from contextlib import nullcontext

from django.core.management import execute_from_command_line

from memgov.cli.database import database, set_up_django
from memgov.cli.output import CannotRun

_NEED_NO_DATABASE = {"help", "--help", "-h", "version", "--version", "check", "diffsettings", "findstatic"}
_MANAGE_THE_SCHEMA = {"migrate", "makemigrations", "showmigrations", "sqlmigrate"}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    try:
        set_up_django()
        with nullcontext() if command in _NEED_NO_DATABASE else database(migrated=command not in _MANAGE_THE_SCHEMA):
            execute_from_command_line()
    except CannotRun as error:
        sys.exit(str(error))

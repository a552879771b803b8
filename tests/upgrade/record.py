"""Records what a release stored and offered, for the tests beside this file. CONTRIBUTING.md has the command.

It runs the release's own code, which must come first on PYTHONPATH. The keys and tokens that it writes are made
for the purpose and open nothing else.
"""

import gzip
import inspect
import json
import os
import re
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from django.conf import settings
from django.db.models import Model
from django.utils import timezone
from visit import read

from memgov.cli import audit
from memgov.cli.backup.archive import run_tool, write_backup
from memgov.cli.database import database
from memgov.cli.parts import fetch_models
from memgov.core.home import Home
from memgov.core.tenant import in_tenant

KEYS = {"MEMGOV_SECRET_KEY": "a secret key for the upgrade test", "MEMGOV_SIGNING_KEY": "a signing key for it"}
PROMISED = re.compile(r"(?!.*\.migrations\.).*\.(actions|models|queries)(\..*)?|memgov\.core\.outbound")


def record_data():
    from corrections.models import Card
    from memgov.cli.demo.build import ensure_demo
    from memgov.tenancy.actions.tokens import make_token
    from memgov.tenancy.actor import Actor
    from memgov.tenancy.models import Principal, Tenant

    fetch_models()
    ensure_demo()
    with in_tenant(Tenant.objects.get(name="demo").id):
        readers = Principal.objects.filter(handle__in=["asha", "meera", "docs-assistant"])
        tokens = {each.handle: make_token(each, "main", actor=Actor.process()) for each in readers}
        waiting = Card.objects.filter(state="open").earliest("created_at")
    return {"environment": KEYS, "tokens": tokens, "waiting_card": str(waiting.id), "served": read(tokens)}


def parameters_of(thing):
    """A model has its fields in square brackets. Elsewhere `=...` marks an argument that has a default."""
    if inspect.isclass(thing) and issubclass(thing, Model):
        return f"[{', '.join(field.name for field in thing._meta.fields)}]"
    if inspect.isclass(thing) and (type(thing).__module__.endswith("enums") or issubclass(thing, Exception)):
        return ""
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:
        return ""
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in parameters
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")


def promised_imports():
    yield "corrections.comparison"
    yield f"  relate{parameters_of(import_module('corrections.comparison').relate)}"
    for package in map(import_module, ("audit", "corrections", "memgov")):
        root = Path(package.__file__).parent
        paths = (file.relative_to(root.parent).with_suffix("") for file in sorted(root.rglob("*.py")))
        for path in filter(PROMISED.fullmatch, (".".join(each.parts).removesuffix(".__init__") for each in paths)):
            yield path
            for name, thing in vars(import_module(path)).items():
                is_public = callable(thing) and not name.startswith("_")
                if is_public and (inspect.isclass(thing) or inspect.isroutine(thing)):
                    if thing.__module__ == path:
                        yield f"  {name}{parameters_of(thing)}"
                    elif thing.__module__.startswith(f"{path}."):
                        yield f"  {name}"


def record_api(folder):
    from memgov.api.rest import api

    document = json.dumps(api.get_openapi_schema(path_prefix="/api/v1"), separators=(",", ":"))
    (folder / "openapi.json.gz").write_bytes(gzip.compress(document.encode(), mtime=0))


def record(folder, home):
    with database():
        known = record_data()
        audit.export("demo", home / "log")
        version = write_backup(folder / "backup.zip").postgres
        flags = ["--inserts", "--extension=plpgsql", "--file", home / "database.sql"]
        run_tool("pg_dump", version, settings.DATABASE_OWNER_URL, *flags)
    dump = re.sub(r"(?m)^\\(un)?restrict .*\n", "", (home / "database.sql").read_text())  # only psql reads these
    (folder / "database.sql.gz").write_bytes(gzip.compress(dump.encode(), mtime=0))
    shutil.copyfile(settings.MEMGOV_LEDGER, folder / "ledger.jsonl")
    shutil.copyfile(home / "log" / "checkpoint.json", folder / "checkpoint.json")
    (folder / "known.json").write_text(json.dumps({"made_at": timezone.now().isoformat(), **known}) + "\n")
    (folder / "imports.txt").write_text("\n".join(promised_imports()) + "\n")
    record_api(folder)


if __name__ == "__main__":
    (target := Path(sys.argv[1])).mkdir(exist_ok=True)
    for name in [
        name for name in os.environ if name.startswith(("DATABASE_", "MEMGOV_")) and name != "MEMGOV_PROGRAMS"
    ]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as temporary:
        os.environ |= {"MEMGOV_HOME": temporary, "CELERY_BROKER_URL": "memory://localhost", **KEYS}
        record(target, Path(temporary))
        shutil.rmtree(Home.current().sockets)

"""A tenant in a throwaway home, called through the API in this process."""

import json
import os
import shutil
import tempfile
from contextlib import contextmanager


@contextmanager
def scratch_tenant(**fleet):
    """Yields a function that gives a handle's `post(path, **body)`."""
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(MEMGOV_HOME=home, MEMGOV_ALLOWED_HOSTS="testserver", CELERY_BROKER_URL="memory://localhost")
        from memgov.cli.database import database
        from memgov.core.home import Home

        with database():
            yield _clients({"tenant": "bench", "people": [{"handle": "owner"}], **fleet})
        shutil.rmtree(Home.current().sockets)


def _clients(fleet):
    from django.test import Client

    from memgov.core.tenant import in_tenant
    from memgov.interchange.fleet.apply import apply_fleet
    from memgov.interchange.fleet.file import read_fleet
    from memgov.tenancy.actions.tokens import make_token
    from memgov.tenancy.actor import Actor
    from memgov.tenancy.models import Principal, Tenant

    apply_fleet(read_fleet(json.dumps(fleet).encode()))

    def client_of(handle):
        with in_tenant(Tenant.objects.get().id):
            token = make_token(Principal.objects.get(handle=handle), actor=Actor.process())
        client = Client(headers={"Authorization": f"Bearer {token}"})

        def post(path, **body):
            response = client.post(f"/api/v1{path}", body, "application/json")
            if response.status_code >= 300:
                raise RuntimeError(response.content)
            return response.json()

        return post

    return client_of

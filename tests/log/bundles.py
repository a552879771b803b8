"""Short ways to seal, export and verify."""

import secrets

import pytest

from audit.bundles import export_log
from audit.verify import NotWhole, verify
from memgov.core.tenant import in_tenant
from memgov.tenancy.actions.tenants import ensure_tenant
from memgov.tenancy.actor import Actor


def new_tenant():
    return ensure_tenant(f"log-{secrets.token_hex(4)}")[0]


def export(tenant, folder):
    folder.mkdir()
    with in_tenant(tenant.id):
        for name, pieces in export_log(tenant.name, actor=Actor.process())[1].items():
            (folder / name).write_bytes(b"".join(pieces))
    return folder


def fault_in(folder, **options):
    with pytest.raises(NotWhole) as fault:
        verify(folder, **options)
    return str(fault.value)

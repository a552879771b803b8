"""Calls SCIM as an identity provider does."""

import json
from dataclasses import dataclass
from urllib.parse import urlencode

from django.test import Client

from memgov.tenancy.actions.scim_tokens import make_scim_token
from memgov.tenancy.actor import Actor
from tests.world import body_of

USER, GROUP = (f"urn:ietf:params:scim:schemas:core:2.0:{name}" for name in ("User", "Group"))
ENTERPRISE = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"
PATCH = "urn:ietf:params:scim:api:messages:2.0:PatchOp"


def new_token(world):
    with world.inside():
        return make_scim_token(actor=Actor.process())


def members(world, team="leads"):
    with world.inside():
        return sorted(world.principal(team).members.values_list("handle", flat=True))


def user(name, /, **more):
    return {"schemas": [USER], "userName": f"{name}@example.com", "active": True, **more}


def fails(reply, status, scim_type=None):
    error = body_of(reply, status)
    assert (reply["Content-Type"], error["status"]) == ("application/scim+json", str(status))
    assert error.get("scimType") == scim_type, error
    return error["detail"]


@dataclass
class Directory:
    token: str

    def send(self, method, path, body=None):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        client, headers = Client(enforce_csrf_checks=True), {"Authorization": f"Bearer {self.token}"}
        return client.generic(method, f"/scim/v2/{path}", data, "application/scim+json", headers=headers)

    def get(self, path, **query):
        return body_of(self.send("GET", f"{path}?{urlencode(query)}"))

    def find(self, resource, filter):
        return [each["id"] for each in self.get(resource, filter=filter)["Resources"]]

    def add(self, name, **more):
        return body_of(self.send("POST", "Users", user(name, **more)), 201)["id"]

    def group(self, name, *ids):
        body = {"schemas": [GROUP], "displayName": name, "members": [{"value": each} for each in ids]}
        return body_of(self.send("POST", "Groups", body), 201)["id"]

    def patch(self, path, *operations):
        return self.send("PATCH", path, {"schemas": [PATCH], "Operations": list(operations)})

    def set_active(self, id, active):
        return body_of(self.patch(f"Users/{id}", {"op": "replace", "value": {"active": active}}))

"""Applies a PATCH to a user or a group as it now is, and returns the result to be saved."""

import json
import re
from typing import Any

from scim2_models import Context, PatchOp

from memgov.api.scim.resources import Group, User
from memgov.core.errors import Invalid, TooLarge
from memgov.tenancy.models import Principal

MOST_OPERATIONS = 1000
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ONE_MEMBER = re.compile(r'members\[value eq "[\w-]*"\]', re.IGNORECASE)


def patched(model: Any, row: Principal, body: dict[str, Any]) -> User | Group:
    if any(isinstance(each, list) and len(each) > MOST_OPERATIONS for each in body.values()):
        raise TooLarge("too_large", f"A PATCH has at most {MOST_OPERATIONS:,} operations.")
    patch = PatchOp[model].model_validate(body, scim_ctx=Context.RESOURCE_PATCH_REQUEST)
    if model is User:
        user = User.of(row)
        user.active = None  # so that it counts as the provider's word only if the PATCH sets it
        patch.patch(user)
        return user

    operations = patch.operations or []
    for operation in operations:
        if operation.op == "remove" and isinstance(operation.value, list):
            operation.value = [_only_id(each) for each in operation.value]
    group, untouched = Group.of(row), []
    if all(map(_names_its_members, operations)):  # the library goes through every member for each that is named
        named, members = set(_ID.findall(json.dumps(body).lower())), group.members or []
        untouched = [each for each in members if each.value not in named]
        group.members = [each for each in members if each.value in named]
    patch.patch(group)
    return group.model_copy(update={"members": [*untouched, *(group.members or [])]})


def _names_its_members(operation: Any) -> bool:
    if operation.op == "remove":
        return bool(operation.value or _ONE_MEMBER.fullmatch(str(operation.path)))
    return bool(operation.op == "add" and "[" not in str(operation.path))


def _only_id(member: Any) -> dict[str, Any]:
    """A member to be removed is matched by all that is said of it, and memgov keeps no `display` or `$ref`."""
    if not isinstance(member, dict) or not (ids := [value for key, value in member.items() if key.lower() == "value"]):
        raise Invalid.field("members", "Each must have the id of a user as its value.")
    return {"value": ids[0]}

"""Turns the filters by which providers look up a user or a group into queries."""

from contextlib import suppress
from uuid import UUID

from django.db.models import Q, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.lookups import Exact
from scim2_models import InvalidFilterException, ScimFilter
from scim2_models.path.expressions import Comparison, FilterNode, LogicalExpr, ValuePath

from memgov.api.reading import refuse_unstorable
from memgov.tenancy.models import Membership

MOST_CHARACTERS = 1000
_SUPPORTED = (
    "A filter takes eq, joined by and or or, on id, externalId, a user's userName, emails and active, "
    "and a group's displayName and members."
)


def query_for(text: str, resource: str) -> Q:
    if len(text) > MOST_CHARACTERS:
        raise InvalidFilterException(detail=f"A filter has at most {MOST_CHARACTERS:,} characters.")
    return _query(ScimFilter(text).ast, resource)


def _query(node: FilterNode, resource: str, within: str = "") -> Q:
    if isinstance(node, LogicalExpr):
        return Q(*(_query(each, resource, within) for each in node.terms), _connector=node.op.upper())
    if isinstance(node, ValuePath):
        return _query(node.val_filter, resource, f"{node.attr_path.attr}.")
    if not isinstance(node, Comparison) or node.op != "eq":
        raise InvalidFilterException(detail=_SUPPORTED)
    refuse_unstorable({"filter": node.value})
    path = ".".join(filter(None, [node.attr_path.attr, node.attr_path.sub_attr]))
    match resource, f"{within}{path}".lower(), node.value:
        case _, "id", str(value):
            return Q(id__in=_as_ids(value))
        case _, "externalid", str(value):
            return Q(Exact(KT("provider_names__external_id"), Value(value, TextField())))
        case ("Users", "username", str(value)) | ("Groups", "displayname", str(value)):
            return Q(provider_names__unique__iexact=value)
        case "Users", "emails" | "emails.value", str(value):
            return Q(email__iexact=value)
        case "Users", "emails.type", str(value):
            return ~Q(email="") if value.lower() == "work" else Q(id__in=[])
        case "Users", "active", bool(value):
            return Q(is_active=value)
        case "Groups", "members" | "members.value", str(value):
            return Q(id__in=Membership.objects.filter(member__in=_as_ids(value)).values("team"))
    raise InvalidFilterException(detail=_SUPPORTED)


def _as_ids(text: str) -> list[UUID]:
    with suppress(ValueError):
        return [UUID(text)]
    return []

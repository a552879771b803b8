"""Defines the policy of a workflow or shared scope, reads it back and compares two of them."""

import math
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from django.conf import settings
from pydantic import AfterValidator, Field, JsonValue, StrictBool, StrictInt, model_validator

from memgov.core.inputs import Input
from memgov.core.outbound import Url
from memgov.store.models import Level, Requirement, Scope
from memgov.store.models.scope import CONFIRM_HOURS, DEFAULT_COLD_DAYS, DEFAULT_PASS_DAYS, DEFAULT_REVIEW_DAYS, GOVERNED
from memgov.store.schemas import check_schema
from memgov.tenancy.models import HANDLE_PATTERN, PUBLISHER, Contacts
from memgov.tenancy.specs import Handle

Policy = dict[str, Any]
# A policy that a program of the first release makes has none of these.
LATER_SETTINGS: Policy = {
    "keep_questions_days": 0,
    "each_team": False,
    "on_call": [],
    "confirm_hours": CONFIRM_HOURS,
    "allowed_contacts": [],
}


def _governed_address(address: str) -> str:
    level, _, name = address.partition("/")
    if level in (Level.USER, Level.AGENT):
        raise ValueError("User and agent scopes are made on first use; leave this one out")
    if level not in GOVERNED or not re.fullmatch(HANDLE_PATTERN, name):
        raise ValueError(
            "Must be workflow/NAME, shared/NAME or board/NAME, with lower-case letters, digits, '-', '_' or '.'"
        )
    return address


class RunnerSpec(Input):
    runner: Literal["retrieval", "http", "model"] = "retrieval"
    url: Url | None = None
    model: str | None = Field(None, min_length=1, max_length=200)
    timeout: float = Field(30, gt=0, le=600, strict=True)
    concurrency: Annotated[StrictInt, Field(ge=1, le=16)] = 4
    repeats: Annotated[StrictInt, Field(ge=1, le=9)] = 1

    @model_validator(mode="after")
    def _require_endpoint(self) -> Self:
        if self.runner == "http" and not self.url:
            raise ValueError("The http runner needs the url of your agent")
        if self.runner == "model" and not (self.model and (self.url or settings.MEMGOV_MODEL_URL)):
            raise ValueError("The model runner needs a model's name, and a url unless MEMGOV_MODEL_URL is set")
        return self


def runner_of(scope: Scope) -> RunnerSpec:
    return RunnerSpec.model_construct(**scope.replay)


def _contact(text: str) -> str:
    if not re.fullmatch(r"[^\s@]+@[^\s@]+\.\w+|\+?(?:[ ().-]*\d){7,15}", text):
        raise ValueError("Must be one email address or phone number")
    return text


AllowedContacts = Annotated[
    list[Annotated[str, Field(max_length=254), AfterValidator(_contact)]], Field(max_length=200)
]
Days = Annotated[StrictInt, Field(ge=1, le=3650)]


class ReviewSchedule(Input):
    review_days: Days = DEFAULT_REVIEW_DAYS
    lifetime_days: Days | None = None
    pass_days: Days = DEFAULT_PASS_DAYS
    cold_days: Days = DEFAULT_COLD_DAYS


class ScopeSpec(ReviewSchedule):
    address: Annotated[str, AfterValidator(_governed_address)]
    writer: Handle
    approvers: list[Handle] = Field(min_length=1)
    rollback_owner: Handle
    readers: list[Handle] = []
    quorum: Annotated[StrictInt, Field(ge=1, le=100)] | None = None
    each_team: StrictBool = False
    on_call: list[Handle] = []
    confirm_hours: Annotated[StrictInt, Field(ge=1, le=24 * 14)] = CONFIRM_HOURS
    allowed_contacts: AllowedContacts = []
    self_approval: StrictBool = False
    require: list[Requirement] | None = None
    main_only: StrictBool = False
    contacts: Contacts | None = None
    replay: RunnerSpec | None = None
    keep_questions_days: Annotated[StrictInt, Field(ge=0, le=3650)] = 0
    data_schema: Annotated[dict[str, JsonValue], AfterValidator(check_schema)] | None = Field(None, alias="schema")
    restricted: dict[Annotated[str, Field(max_length=200)], list[Handle]] = {}

    def policy(self) -> Policy:
        """Returns the policy that this spec asks for, with the level's defaults filled in."""
        shared = self.address.startswith(Level.SHARED)
        usual = list(Requirement) if shared else [Requirement.SOURCE, Requirement.CORRECTED]
        require = usual if self.require is None else self.require
        return {
            "writer": self.writer,
            "approvers": sorted(set(self.approvers)),
            "rollback_owner": self.rollback_owner,
            "readers": sorted(set(self.readers)),
            "quorum": self.quorum or (2 if shared and not self.self_approval else 1),
            "self_approval": self.self_approval,
            "each_team": self.each_team,
            "on_call": sorted(set(self.on_call)),
            "confirm_hours": self.confirm_hours,
            "allowed_contacts": sorted(set(self.allowed_contacts)),
            **{name: getattr(self, name) for name in ReviewSchedule.model_fields},
            "schema": self.data_schema,
            "restricted": {field: sorted(set(handles)) for field, handles in self.restricted.items()},
            "require": [name for name in Requirement.values if name in require],
            "main_only": self.main_only,
            "keep_questions_days": self.keep_questions_days,
            "contacts": self.contacts.value if self.contacts else "",
            "replay": self.replay.model_dump(exclude_defaults=True) if self.replay else {},
        }


def policy_of(scope: Scope) -> Policy:
    return {
        "writer": scope.named_writer.handle,
        "approvers": sorted(principal.handle for principal in scope.approvers),
        "rollback_owner": scope.named_rollback_owner.handle,
        "readers": sorted(principal.handle for principal in scope.readers),
        "quorum": scope.quorum,
        "self_approval": scope.self_approval,
        "on_call": sorted(principal.handle for principal in scope.on_call),
        **{name: getattr(scope, name) for name in ("each_team", "confirm_hours", "allowed_contacts")},
        **{name: getattr(scope, name) for name in (*ReviewSchedule.model_fields, "schema", "restricted")},
        "require": scope.require,
        "main_only": scope.main_only,
        "keep_questions_days": scope.keep_questions_days,
        "contacts": scope.contacts,
        "replay": scope.replay,
    }


def policy_snapshot(policy: Policy) -> Policy:
    """Returns the policy for receipts and the log, which are permanent. A URL keeps only its host, to omit secrets."""
    replay = policy["replay"]
    return policy | {"replay": replay | {"url": urlsplit(replay["url"]).netloc}} if "url" in replay else policy


def is_laxer(new: str, old: str) -> bool:
    return Contacts.values.index(new) > Contacts.values.index(old)


def weakenings(old: Policy, new: Policy, *, tenant_contacts: str) -> list[str]:
    """Describes each way in which the new policy lets more through, or lets it reach further."""
    dropped = [str(Requirement(name).label) for name in old["require"] if name not in new["require"]]
    approvers = sorted(set(new["approvers"]) - set(old["approvers"]))
    readers = sorted(set(new["readers"]) - set(old["readers"]))
    contacts = new["contacts"] or tenant_contacts
    asked = [[policy["replay"].get(name) for name in ("runner", "url", "model")] for policy in (old, new)]
    opened = [
        field
        for field, handles in old["restricted"].items()
        if field not in new["restricted"] or set(new["restricted"][field]) - set(handles)
    ]
    new, old = (LATER_SETTINGS | policy for policy in (new, old))
    on_call = sorted(set(new["on_call"]) - set(old["on_call"]))
    let_in = set(new["allowed_contacts"]) - set(old["allowed_contacts"])
    checks = [
        (on_call, f"{', '.join(on_call)} may now publish an urgent card alone"),
        (
            new["on_call"] and new["confirm_hours"] > old["confirm_hours"],
            f"an urgent card now stands for {new['confirm_hours']} hours",
        ),
        (new["each_team"] < old["each_team"], "a card no longer needs an approval from each team"),
        (let_in, "more email addresses or phone numbers are let in"),
        (opened, f"more readers now see {', '.join(opened)} in data"),
        (old["schema"] and not new["schema"], "data no longer has to meet a schema"),
        (is_laxer(contacts, old["contacts"] or tenant_contacts), f"the rule for contacts is now to {contacts} them"),
        (
            asked[0] != asked[1],
            f"replay now goes to {policy_snapshot(new)['replay'].get('url') or asked[1][0] or 'the retrieval runner'}",
        ),
        (new["quorum"] < old["quorum"], f"the quorum went from {old['quorum']} to {new['quorum']}"),
        (new["self_approval"] > old["self_approval"], "people may now approve their own cards"),
        (dropped, f"a card no longer needs {', '.join(dropped)}"),
        (approvers, f"{', '.join(approvers)} may now approve"),
        (readers, f"{', '.join(readers)} may now read it"),
        (new["writer"] == PUBLISHER != old["writer"], "cards now publish without waiting for a named writer"),
        (new["review_days"] > old["review_days"], f"entries are now reviewed every {new['review_days']} days"),
        (
            (new["lifetime_days"] or math.inf) > (old["lifetime_days"] or math.inf),
            "new entries now last longer before they lapse",
        ),
        (new["main_only"] < old["main_only"], "scheduled and subagent tokens may now read it"),
    ]
    return [sentence for weaker, sentence in checks if weaker]

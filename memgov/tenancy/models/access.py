from django.contrib.postgres.fields import ArrayField
from django.db import models

from memgov.core.models import TenantModel
from memgov.tenancy.models.principal import Principal


class AccessChange(TenantModel):
    """A change that widens who can read people's memory or approve a scope. Its row goes once people are told."""

    class Of(models.TextChoices):
        ROLES = "roles"  # `names` are the roles that the principal gains
        TEAM = "team"  # the principal is the team, and `names` are its new members
        APPROVERS = "approvers"  # of the scope whose address is the first of `names`; the rest are its approvers
        TOKEN = "token"
        OWNER = "owner"  # the principal is an agent, and `names` has its new owner
        USERS = "users"  # and here the people whom it now acts for
        INVITATION = "invitation"
        REACTIVATION = "return"
        EMAIL = "email"
        PROVIDER = "provider"
        RIGHTS = "rights"  # the principal is an agent, and `names` are its new purposes and capabilities
        SCOPE = "scope"  # `names` has the address of a new scope
        BOARD = "board"  # and here of a board that the principal has joined
        HANDOVER = "handover"  # the principal has left, and `names` are one of their duties and who would take it

    class State(models.TextChoices):
        MADE = "made"
        WAITING = "waiting"  # an admin asked for it for themselves, and a second person must agree
        AGREED = "agreed"  # a token, which the admin may now make

    of = models.CharField(max_length=10, choices=Of)
    state = models.CharField(max_length=7, choices=State, default=State.MADE)
    by = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    principal = models.ForeignKey(Principal, models.PROTECT, related_name="+")
    names = ArrayField(models.CharField(max_length=100), default=list)

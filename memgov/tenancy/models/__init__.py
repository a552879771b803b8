from memgov.tenancy.models.access import AccessChange
from memgov.tenancy.models.agent import Contract, Run
from memgov.tenancy.models.principal import (
    HANDLE_PATTERN,
    PROVIDER,
    PUBLISHER,
    SYSTEM,
    Contacts,
    Delegation,
    Membership,
    Mode,
    Principal,
    Role,
    SignInLink,
    Tenant,
    Token,
)

__all__ = [
    "HANDLE_PATTERN",
    "PROVIDER",
    "PUBLISHER",
    "SYSTEM",
    "AccessChange",
    "Contacts",
    "Contract",
    "Delegation",
    "Membership",
    "Mode",
    "Principal",
    "Role",
    "Run",
    "SignInLink",
    "Tenant",
    "Token",
]

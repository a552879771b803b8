from memgov.core.scanning.inputs import T, screened_under
from memgov.store.models import Scope
from memgov.tenancy.queries import current_tenant


def contacts_rule(scope: Scope | None) -> str:
    return (scope and scope.contacts) or current_tenant().contacts


def screened(given: T, scope: Scope | None) -> T:
    """Under the scope's rule for contacts, or else the tenant's. Call it before anything is stored or embedded."""
    return screened_under(contacts_rule(scope), given)

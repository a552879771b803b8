from memgov.core.scanning.inputs import T, screened_under
from memgov.store.models import Scope
from memgov.tenancy.queries import current_tenant


def contacts_rule(scope: Scope | None) -> str:
    return (scope and scope.contacts) or current_tenant().contacts


def screened(given: T, scope: Scope | None) -> T:
    """Scans an input under the scope's rule for contacts, or the tenant's. Call it before storing or embedding."""
    return screened_under(contacts_rule(scope), given)

from memgov.core.scanning import ContactRule, find_unwanted, masked
from memgov.core.scanning.inputs import T, screened_under
from memgov.store.models import Scope
from memgov.tenancy.queries import current_tenant


def contacts_rule(scope: Scope | None) -> str:
    tenant = current_tenant()
    allowed = [*tenant.allowed_contacts, *(scope.allowed_contacts if scope else ())]
    return ContactRule.of((scope and scope.contacts) or tenant.contacts, allowed)


def screened(given: T, scope: Scope | None) -> T:
    """Scans an input under the scope's rule for contacts, or the tenant's. Call it before storing or embedding."""
    return screened_under(contacts_rule(scope), given)


def masked_for(text: str, scope: Scope) -> str:
    """Masks what `screened` would refuse. It is for the reason of an emergency stop, which nothing may hold up."""
    return masked(text, find_unwanted(text, contacts_rule(scope)))

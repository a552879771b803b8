from memgov.core.screen.inputs import T, screened_under
from memgov.store.models import Scope
from memgov.tenancy.models import Tenant


def screened(given: T, scope: Scope) -> T:
    """Under the scope's rule for contacts. Call it before anything is stored or embedded."""
    return screened_under(scope.contacts or Tenant.objects.get(id=scope.tenant_id).contacts, given)

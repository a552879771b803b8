from typing import Any

from django.contrib.auth.backends import BaseBackend

from memgov.core.tenant import NoTenant
from memgov.tenancy.models import Principal


class PersonBackend(BaseBackend):
    """Loads the person of a browser session. Credentials are checked in `actions.sign_in`."""

    def get_user(self, user_id: Any) -> Principal | None:
        try:
            return Principal.objects.filter(id=user_id, kind=Principal.Kind.PERSON, is_active=True).first()
        except NoTenant:  # a page outside the console, where nobody is signed in
            return None

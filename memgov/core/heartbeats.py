from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.crypto import salted_hmac

from memgov.core import ledger
from memgov.core.models import Heartbeat

SILENT_AFTER = timedelta(seconds=15)


def beat(name: str) -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(name=name, at=timezone.now())], update_conflicts=True, update_fields=["at"], unique_fields=["name"]
    )


def alive() -> set[str]:
    return set(Heartbeat.objects.filter(at__gt=timezone.now() - SILENT_AFTER).values_list("name", flat=True))


def name_of_keys() -> str:
    """Returns a fingerprint of the secret key, signing key and ledger, which an installation's machines must share."""
    return "keys:" + salted_hmac("keys", settings.MEMGOV_SIGNING_KEY + ledger.identity()).hexdigest()[:15]

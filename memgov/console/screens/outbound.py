"""Everything that can leave the host, for a review of where data goes."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from memgov.console.pages import Request, page
from memgov.core.errors import Forbidden
from memgov.core.outbound import is_listed
from memgov.notify.models import Webhook
from memgov.store import embedder
from memgov.store.models import GOVERNED, Scope
from memgov.store.policy import runner_of
from memgov.store.setup import configured_model
from memgov.tenancy.queries import current_tenant, outbound_hosts
from memgov.tenancy.sign_in_policy import sign_in_of


@dataclass(frozen=True)
class Destination:
    host: str
    used_by: str = ""
    is_blocked: bool = False


@dataclass(frozen=True)
class Way:
    name: str
    carries: str
    destinations: list[Destination]


def _ways(hosts: list[str] | None) -> list[Way]:
    def called(url: str | None, used_by: str = "") -> Destination:
        url = url or settings.MEMGOV_MODEL_URL
        return Destination(urlsplit(url).hostname or "", used_by, not is_listed(url, hosts))

    def runners(kind: str) -> list[Destination]:
        return [called(spec.url, scope.address) for scope, spec in specs if spec.runner == kind]

    def when(is_on: object, host: str) -> list[Destination]:
        return [Destination(host)] if is_on else []

    scopes = Scope.objects.filter(level__in=GOVERNED, is_active=True).order_by("level", "name")
    specs, model = [(scope, runner_of(scope)) for scope in scopes], configured_model()
    database, broker = settings.DATABASES["default"]["HOST"], urlsplit(settings.CELERY_BROKER_URL).hostname
    storage, name = settings.STORAGES.get("log", {}), settings.MEMGOV_EMBEDDER
    place = next(filter(None, map(storage.get("OPTIONS", {}).get, ("bucket_name", "location"))), storage.get("BACKEND"))
    oidc = sign_in_of(current_tenant()).oidc
    downloads = name != embedder.OFF and not embedder.is_on_disk(name)
    return [
        Way(
            "Replay against your agent",
            "Cases’ questions, the entries served, and a short-lived token",
            runners("http"),
        ),
        Way("Replay against a model", "Cases’ questions and the entries served", runners("model")),
        Way("Journal compaction", "Episodes, those of user scopes too", [called(model.url)] if model else []),
        Way("Webhooks", "Ids, addresses and states", [called(each.url) for each in Webhook.objects.all()]),
        Way("Single sign-on", "A sign-in’s code and the client’s secret", [called(oidc.issuer)] if oidc else []),
        Way("Email", "Names, addresses, counts and links", when(settings.MEMGOV_EMAIL_ON, settings.EMAIL_HOST)),
        Way("The log’s copy", "Events and checkpoints, with no memory text", when(storage, str(place))),
        Way("An outside database", "Everything", when(database and not database.startswith("/"), database)),
        Way("An outside broker", "Ids of tenants and jobs", when(broker, broker or "")),
        Way("Downloading the embedding model", "The model’s name", when(downloads, "Hugging Face")),
    ]


@require_GET
def show(request: Request) -> HttpResponse:
    if not request.actor.oversees:
        raise Forbidden("overseers_only", "This needs the admin, compliance or auditor role. Ask an admin.")
    hosts = outbound_hosts()
    return page(request, "outbound", "What can leave", ways=_ways(hosts), hosts=hosts)

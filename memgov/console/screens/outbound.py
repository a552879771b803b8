"""This screen lists every way in which data can leave the host."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from django.apps import apps
from django.conf import settings
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from corrections.models import Source
from memgov.console.pages import Request, page
from memgov.core.errors import Forbidden
from memgov.core.outbound import is_listed
from memgov.notify.models import Webhook
from memgov.store import cross_encoder, embedder, hub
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
class Channel:
    name: str
    carries: str
    destinations: list[Destination]


def _list_channels(hosts: list[str] | None) -> list[Channel]:
    def destination_of(url: str | None, used_by: str = "") -> Destination:
        url = url or settings.MEMGOV_MODEL_URL
        return Destination(urlsplit(url).hostname or "", used_by, not is_listed(url, hosts))

    def runners(kind: str) -> list[Destination]:
        return [destination_of(spec.url, scope.address) for scope, spec in specs if spec.runner == kind]

    def host_if(is_on: object, host: str) -> list[Destination]:
        return [Destination(host)] if is_on else []

    scopes = Scope.objects.filter(level__in=GOVERNED, is_active=True).order_by("level", "name")
    specs, model = [(scope, runner_of(scope)) for scope in scopes], configured_model()
    database, broker = settings.DATABASES["default"]["HOST"], urlsplit(settings.CELERY_BROKER_URL).hostname
    storage, name = settings.STORAGES.get("log", {}), settings.MEMGOV_EMBEDDER
    place = next(filter(None, map(storage.get("OPTIONS", {}).get, ("bucket_name", "location"))), storage.get("BACKEND"))
    oidc = sign_in_of(current_tenant()).oidc
    downloads = name != embedder.OFF and not hub.is_on_disk(name, embedder.files_of(name))
    lacks_judge, lacks_reranker = (
        model not in ("", embedder.OFF) and not hub.is_on_disk(model, cross_encoder.FILES)
        for model in (settings.MEMGOV_ENTAILMENT_MODEL, settings.MEMGOV_RERANKER)
    )
    fetched = Source.objects.filter(retired_at=None).exclude(url="").order_by("name")
    slack = apps.get_model("slack", "Workspace").objects.first()  # by name, as that package is beside this one
    in_slack = ", ".join(map(str, Scope.objects.filter(id__in=slack.text_scopes).order_by("name"))) if slack else ""
    return [
        Channel(
            "Replay against your agent",
            "Cases’ questions, the entries served, and a short-lived token",
            runners("http"),
        ),
        Channel("Replay against a model", "Cases’ questions and the entries served", runners("model")),
        Channel("Journal summaries", "Journal notes, personal ones too", [destination_of(model.url)] if model else []),
        Channel(
            "A chat model as a second judge, and to word drafts",
            "Cards’ statements, the passages of sources that support them, and rules drafted from corrections",
            [destination_of(model.url)] if model else [],
        ),
        Channel(
            "Fetching sources",
            "A request for each source’s URL",
            [destination_of(each.url, each.name) for each in fetched],
        ),
        Channel("Webhooks", "Ids, addresses and states", [destination_of(each.url) for each in Webhook.objects.all()]),
        Channel(
            "Slack",
            "Approvers’ emails, cards’ states and links, and the changes and passages of scopes that opt in",
            [destination_of(settings.MEMGOV_SLACK_API_URL, in_slack)] if slack else [],
        ),
        Channel(
            "Single sign-on", "A sign-in’s code and the client’s secret", [destination_of(oidc.issuer)] if oidc else []
        ),
        Channel("Email", "Names, addresses, counts and links", host_if(settings.MEMGOV_EMAIL_ON, settings.EMAIL_HOST)),
        Channel("The log’s copy", "Events and checkpoints, with no memory text", host_if(storage, str(place))),
        Channel("An outside database", "Everything", host_if(database and not database.startswith("/"), database)),
        Channel("An outside broker", "Ids of tenants and jobs", host_if(broker, broker or "")),
        Channel("Downloading the embedding model", "The model’s name", host_if(downloads, "Hugging Face")),
        Channel("Downloading the entailment model", "The model’s name", host_if(lacks_judge, "Hugging Face")),
        Channel("Downloading the reranker", "The model’s name", host_if(lacks_reranker, "Hugging Face")),
    ]


@require_GET
def show(request: Request) -> HttpResponse:
    if not request.actor.oversees:
        raise Forbidden("overseers_only", "This needs the admin, compliance or auditor role. Ask an admin.")
    hosts = outbound_hosts()
    return page(request, "outbound", "What can leave", channels=_list_channels(hosts), hosts=hosts)

from typing import Any, NoReturn

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.errors import ValidationError

from memgov.api import problems, shapes
from memgov.api.requests import READS, REPEATABLE, Bearer, ParsedBody, guard
from memgov.api.routes import (
    agents,
    boards,
    cards,
    context,
    corrections,
    documents,
    entries,
    events,
    graph,
    interchange,
    journal,
    me,
    outcomes,
    privacy,
    recall,
    reviews,
    sessions,
    sources,
)
from memgov.core.errors import NotFound

_ON_BEHALF_OF = {"name": "On-Behalf-Of", "description": "The handle of the person whom an agent acts for."}
_TOKEN_MODE = {"name": "Token-Mode", "description": "scheduled or subagent: a main token acts as one for this call."}
_PROJECT = {"name": "Project", "description": "The caller's own memory is then that of this project."}
_IDEMPOTENCY_KEY = {"name": "Idempotency-Key", "description": "For a day, a repeat gets the first reply."}


class Api(NinjaAPI):
    def on_exception(self, request: HttpRequest, exc: Any) -> NoReturn:
        """Lets errors out, so that `guard` rolls the work back before it answers."""
        raise problems.invalid(exc.errors) if isinstance(exc, ValidationError) else exc

    def get_openapi_operation_id(self, operation: Any) -> str:
        return str(operation.view_func.__name__)

    def get_openapi_schema(self, **options: Any) -> Any:
        """Adds what `guard` gives every route: its headers, and problems."""
        schema = super().get_openapi_schema(**options)
        schema["components"]["schemas"]["Problem"] = shapes.Problem.model_json_schema()
        content = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for route in schema["paths"].values():
            for method, operation in route.items():
                is_write = method != "get" and not {READS, REPEATABLE} & set(operation["tags"])
                for header in (_ON_BEHALF_OF, _TOKEN_MODE, _PROJECT, *[_IDEMPOTENCY_KEY] * is_write):
                    operation["parameters"].append({**header, "in": "header", "schema": {"type": "string"}})
                operation["responses"]["default"] = {"description": "A refusal (RFC 9457)", "content": content}
        return schema


api = Api(
    title="memgov",
    version="1",
    description="Governed memory for AI agents. Make a token with `memgov token TENANT/HANDLE`, or in the console.",
    auth=Bearer(),
    parser=ParsedBody(),
    urls_namespace="api",
)
api.add_decorator(guard, mode="view")
_MEMORY = (context, recall, entries, corrections, cards, sources, sessions, journal, documents, boards, graph)
for routes in (*_MEMORY, outcomes, reviews, interchange, privacy, agents, events, me):
    api.add_router("", routes.router)


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    refusal = NotFound("route")
    refusal.detail = f"There is no such route. Routes have no trailing slash, and {problems.PREFIX}docs lists them."
    return problems.problem(refusal)

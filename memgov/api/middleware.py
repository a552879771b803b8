from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from memgov.api.problems import PREFIX, problem, too_large
from memgov.core.errors import WrongMethod

Respond = Callable[[HttpRequest], HttpResponse]


def wrong_method_as_problem(respond: Respond) -> Respond:
    """django-ninja answers a wrong method in plain text, before any handler of ours."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        if response.status_code != WrongMethod.status or not request.path.startswith(PREFIX):
            return response
        reply = problem(WrongMethod("wrong_method", f"This route takes {response['Allow']}."))
        reply["Allow"] = response["Allow"]
        return reply

    return middleware


def limit_body(respond: Respond) -> Respond:
    """For pages. The API makes the same check once it knows who is calling."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith(PREFIX) and (refusal := too_large(request)):
            return HttpResponse(refusal.detail, status=refusal.status, content_type="text/plain")
        return respond(request)

    return middleware

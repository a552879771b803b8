"""Calls Slack's Web API with Slack's own client, under the rules for outbound calls."""

import os
import re
from json import dumps, loads
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from slack_sdk import WebClient
from slack_sdk.web import SlackResponse

from memgov.core import outbound
from memgov.tenancy.models import Tenant
from memgov.tenancy.sign_in_policy import secret_variable

TOKEN, SIGNING_SECRET = "MEMGOV_SLACK_TOKEN", "MEMGOV_SLACK_SECRET"


class SlackRefused(outbound.CallFailed):
    """Slack answered a call with one of its error codes."""

    def __init__(self, method: str, code: str) -> None:
        super().__init__(f"Slack refused {method} ({code}).")
        self.code = code


def secret_of(tenant: Tenant, name: str) -> str:
    """Reads a secret from the environment, so that it is in no fleet file, database or backup."""
    return os.environ.get(secret_variable(tenant, name), "").strip()


class Slack(WebClient):
    """The SDK's own transport would follow redirects and ignore the tenant's outbound_hosts, so this replaces it."""

    def __init__(self, tenant: Tenant, *, timeout: int = 10) -> None:
        super().__init__(secret_of(tenant, TOKEN), settings.MEMGOV_SLACK_API_URL, timeout)
        self.tenant = tenant

    def api_call(
        self,
        api_method: str,
        *,
        params: dict[str, Any] | None = None,
        json: dict[str, Any] | None = None,
        **_: Any,
    ) -> SlackResponse:
        """Makes one attempt. The caller decides when to try again, as a job or as a person."""
        if not re.fullmatch(r"[!-~]+", self.token or ""):
            raise outbound.CallFailed(f"Set {secret_variable(self.tenant, TOKEN)} to the Slack app's bot token.")
        form = urlencode({name: value for name, value in (params or {}).items() if value is not None})
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json; charset=utf-8" if json else "application/x-www-form-urlencoded",
        }
        url, hosts = self.base_url + api_method, self.tenant.outbound_hosts
        body = dumps(json) if json else form
        reply = outbound.post(url, body, headers=headers, timeout=self.timeout, hosts=hosts, attempts=1)
        try:
            data = dict(loads(reply))
        except (ValueError, TypeError):
            raise outbound.CallFailed(f"Slack's reply to {api_method} is not a JSON object.", retry_after=0) from None
        if not data.get("ok"):
            raise SlackRefused(api_method, re.sub(r"\W", "", str(data.get("error")))[:60])
        return SlackResponse(
            client=self, http_verb="POST", api_url=url, req_args={}, data=data, headers={}, status_code=200
        )

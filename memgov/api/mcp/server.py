import json
from typing import Any

import httpx2
from asgiref.sync import sync_to_async
from django.conf import settings
from django.db import InterfaceError, OperationalError, connections
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import Response

from audit.actions import record_refusal
from memgov.api.mcp.tools import INSTRUCTIONS, RECORDING, SUBAGENT, TOOLS
from memgov.api.problems import PREFIX, body_limit, problem, unavailable
from memgov.api.requests import bearer_of, no_token
from memgov.core.errors import Forbidden, Refusal
from memgov.core.tenant import in_tenant
from memgov.tenancy.actions.tokens import find_token
from memgov.tenancy.actor import Actor

_PASSED_ON = ("host", "authorization", "on-behalf-of", "token-mode", "project")
_SUBAGENT = {"type": "boolean", "description": "Makes this call with a subagent's rights, which are fewer."}


@sync_to_async(thread_sensitive=False)
def _check_token(authorization: str, refused: Refusal | None = None) -> Refusal | None:
    """Returns what is wrong with the token, if anything. `refused` is recorded against its holder."""
    try:
        secret, tenant_id = bearer_of(authorization)
        if tenant_id is None:
            return no_token()
        with in_tenant(tenant_id):
            token = find_token(secret)
            if token is None or token.revoked_at or not token.principal.is_active:
                return no_token()
            if refused:
                record_refusal(refused, actor=Actor(token.principal), attempted="MCP tools/call")
        return None
    except (OperationalError, InterfaceError):
        return unavailable()
    finally:
        connections.close_all()


def _check_origin(headers: Headers) -> Refusal | None:
    """Refuses another site's Origin header, as the protocol requires. Only a browser sends one."""
    is_ours = headers.get("origin") in (None, settings.MEMGOV_URL)
    return None if is_ours else Forbidden("foreign_origin", "Pages of other sites may not call /mcp.")


class Mcp:
    """Serves MCP as an ASGI application. `sessions.run()` must be entered for as long as it serves."""

    def __init__(self, rest: Any) -> None:
        self._rest = httpx2.ASGITransport(rest)
        server = Server(
            "memgov", version="1", instructions=INSTRUCTIONS, on_list_tools=self._list, on_call_tool=self._call
        )
        self.sessions = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=body_limit("/mcp")
        )

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers = Headers(scope=scope)
        if refusal := _check_origin(headers) or await _check_token(headers.get("authorization", "")):
            reply = problem(refusal)
            return await Response(reply.content, reply.status_code, dict(reply.headers))(scope, receive, send)
        return await self.sessions.asgi_app(scope, receive, send)

    async def _list(self, context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=tool.description,
                    input_schema=_with_subagent(tool.arguments.model_json_schema()),
                    annotations=types.ToolAnnotations(
                        read_only_hint=tool.reads, destructive_hint=tool.replaces, open_world_hint=False
                    ),
                )
                for name, tool in TOOLS.items()
            ]
        )

    async def _call(self, context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        headers, arguments = context.request.headers, dict(params.arguments or {})
        is_subagent = arguments.pop(SUBAGENT, False) is not False
        if params.name in RECORDING and "records-scope" in headers:
            arguments.setdefault("scope", headers["records-scope"])
        try:
            if params.name not in TOOLS:
                detail = (
                    f"There is no such tool, and none approves, publishes or rolls back. There are: {', '.join(TOOLS)}."
                )
                raise Forbidden("no_such_tool", detail)
            method, path, body = TOOLS[params.name].call(arguments)
        except Refusal as refusal:
            await _check_token(headers["authorization"], refusal)
            return _failed(refusal.code, refusal.detail)
        passed = {name: value for name, value in headers.raw if name.decode() in _PASSED_ON}
        passed |= {b"token-mode": b"subagent"} if is_subagent else {}
        content = None if body is None else json.dumps(body)
        url = f"http://localhost{PREFIX.rstrip('/')}{path}"
        response = await self._rest.handle_async_request(httpx2.Request(method, url, headers=passed, content=content))
        text = (await response.aread()).decode()
        if "json" not in response.headers.get("content-type", ""):
            return _failed("bad_request", "The server does not answer to this host name. Set MEMGOV_ALLOWED_HOSTS.")
        reply = json.loads(text)
        if response.is_error:
            return _failed(reply["code"], reply["detail"])
        reply = reply if arguments.get("full") else TOOLS[params.name].trim(reply)
        return types.CallToolResult(
            content=[types.TextContent(text=json.dumps(reply, ensure_ascii=False))], structured_content=reply
        )


def _with_subagent(schema: dict[str, Any]) -> dict[str, Any]:
    return schema | {"properties": schema["properties"] | {SUBAGENT: _SUBAGENT}}


def _failed(code: str, detail: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=f"{code}: {detail}")], is_error=True)

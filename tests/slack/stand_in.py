"""Plays Slack on loopback: the Web API with its limits, and the signed requests that a person's clicks cause.

It uses nothing of Slack's SDK, so that it checks what the SDK sends.
"""

import copy
import hashlib
import hmac
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode

from django.test import Client

TEAM, TOKEN, SECRET = "T0ACME", "token-of-the-stand-in", "secret-of-the-stand-in"
SECONDS_TO_ANSWER = 3
SCOPES = {
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "chat.delete": "chat:write",
    "users.info": "users:read",
    "users.lookupByEmail": "users:read.email",
}


class Refused(Exception):
    """Its argument is one of Slack's error codes."""


def user_id(handle):
    return f"U{handle.upper()}"


def _within(text, limit):
    return 0 < len(text.encode("utf-16-le")) // 2 <= limit


def _is_valid(block):
    match block["type"]:
        case "section":
            return _within(block["text"]["text"], 3000)
        case "actions":
            names = [each["action_id"] for each in block["elements"]]
            return len(set(names)) == len(names) <= 25 and all(
                _within(each["text"]["text"], 75) and len(each.get("value", "")) <= 2000 for each in block["elements"]
            )
        case "input":
            box = block["element"]
            fits = _within(box.get("initial_value", "-"), box["max_length"]) and box["max_length"] <= 3000
            return fits and _within(block["label"]["text"], 2000)
    return False


class StandIn(ThreadingHTTPServer):
    def __init__(self, tenant, manifest):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.request_path = f"http://127.0.0.1:{self.server_port}/api/", f"/slack/{tenant}"
        self.manifest, self.users, self.messages, self.views, self.triggers = manifest, {}, {}, {}, {}
        self.calls, self.received, self.faults_found = [], "", []
        self.next_reply = {}  # by method, for one call: an error code, seconds for a 429, or "lost"
        self.is_revoked, self._numbers = False, count(1)

    def add_user(self, handle, **more):
        profile = {"email": f"{handle}@example.com"}
        user = {"id": user_id(handle), "team_id": TEAM, "is_email_confirmed": True, "profile": profile}
        self.users[user["id"]] = user | more

    def answer(self, method, authorization, sent):
        if self.is_revoked or authorization != f"Bearer {TOKEN}":
            raise Refused("invalid_auth")
        if method in SCOPES and SCOPES[method] not in self.manifest["oauth_config"]["scopes"]["bot"]:
            raise Refused("missing_scope")
        return getattr(self, "_" + method.replace(".", "_"))(sent)

    def _check(self, is_right, code):
        """Refuses what memgov should never have sent, and fails the test at its end."""
        if not is_right:
            self.faults_found.append(code)
            raise Refused(code)

    def _check_message(self, sent):
        self._check(len(sent["blocks"]) <= 50 and all(map(_is_valid, sent["blocks"])), "invalid_blocks")
        self._check(len(json.dumps(sent["blocks"], ensure_ascii=False)) < 13_000, "msg_blocks_too_long")
        self._check(_within(sent["text"], 4000), "msg_too_long")

    def _check_view(self, view):
        labels = [view[name]["text"] for name in ("title", "submit", "close") if name in view]
        has_input = any(block["type"] == "input" for block in view["blocks"])
        fits = all(_within(each, 24) for each in labels) and len(view.get("private_metadata", "")) <= 3000
        self._check(fits and all(map(_is_valid, view["blocks"])) and has_input <= ("submit" in view), "invalid_view")

    def _auth_test(self, _):
        return {"team_id": TEAM, "bot_id": "B0MEMGOV"}

    def _users_info(self, sent):
        if sent["user"] not in self.users:
            raise Refused("user_not_found")
        return {"user": self.users[sent["user"]]}

    def _users_lookupByEmail(self, sent):
        for user in self.users.values():
            if user["profile"]["email"] == sent["email"].lower() and not user.get("deleted"):
                return {"user": user}
        raise Refused("users_not_found")

    def _chat_postMessage(self, sent):
        self._check_message(sent)
        self._check(sent["channel"] in self.users, "channel_not_found")
        place = {"channel": "D" + sent["channel"], "ts": f"1700000000.{next(self._numbers):06}"}
        self.messages[place["channel"], place["ts"]] = sent
        return place

    def _chat_update(self, sent):
        self._check_message(sent)
        self._chat_delete(sent)
        self.messages[sent["channel"], sent["ts"]] = sent
        return {}

    def _chat_delete(self, sent):
        if self.messages.pop((sent["channel"], sent["ts"]), None) is None:
            raise Refused("message_not_found")
        return {}

    def _views_open(self, sent):
        self._check_view(sent["view"])
        handle, made = self.triggers.pop(sent["trigger_id"], (None, 0))
        if time.monotonic() - made > SECONDS_TO_ANSWER:
            raise Refused("expired_trigger_id" if handle else "exchanged_trigger_id")
        self.views[handle] = sent["view"] | {"id": f"V{next(self._numbers)}"}
        return {}

    def inbox(self, handle):
        """The person's messages, oldest first."""
        return [sent for (channel, _), sent in sorted(self.messages.items()) if channel == "D" + user_id(handle)]

    def sees(self, handle):
        """The text of the person's latest message."""
        return "\n".join(block["text"]["text"] for block in self.inbox(handle)[-1]["blocks"] if "text" in block)

    def buttons(self, handle):
        elements = self.inbox(handle)[-1]["blocks"][-1]["elements"]
        return {each["text"]["text"]: copy.deepcopy(each) for each in elements}

    def deliver(self, body, *, secret=SECRET, age=0):
        sent_at = str(int(time.time()) - age)
        signature = hmac.new(secret.encode(), f"v0:{sent_at}:{body}".encode(), hashlib.sha256).hexdigest()
        headers = {"X-Slack-Request-Timestamp": sent_at, "X-Slack-Signature": f"v0={signature}"}
        self.last_body = body
        client = Client(enforce_csrf_checks=True)
        return client.post(self.request_path, body, "application/x-www-form-urlencoded", headers=headers)

    def deliver_again(self):
        return self.deliver(self.last_body)

    def interact(self, handle, type, *, team=TEAM, secret=SECRET, age=0, **fields):
        trigger = f"{next(self._numbers)}.trigger"
        self.triggers[trigger] = handle, time.monotonic()
        payload = {"type": type, "user": {"id": user_id(handle)}, "team": {"id": team}, "trigger_id": trigger, **fields}
        return self.deliver(urlencode({"payload": json.dumps(payload)}), secret=secret, age=age)

    def press(self, handle, button, **how):
        """Presses a button of the person's latest message, or one that was kept from `buttons`."""
        button = self.buttons(handle)[button] if isinstance(button, str) else button
        return self.interact(handle, "block_actions", actions=[button], **how)

    def use_shortcut(self, handle, name, text):
        (shortcut,) = (each for each in self.manifest["features"]["shortcuts"] if each["name"] == name)
        return self.interact(handle, "message_action", callback_id=shortcut["callback_id"], message={"text": text})

    def submit(self, handle, **typed):
        """Submits the person's open modal, and returns the errors that it then shows."""
        view = self.views[handle]
        boxes = {block["block_id"]: block["element"] for block in view["blocks"] if block["type"] == "input"}
        values = {
            name: {box["action_id"]: {"type": box["type"], "value": typed.get(name, box.get("initial_value"))}}
            for name, box in boxes.items()
        }
        reply = self.interact(handle, "view_submission", view=view | {"state": {"values": values}})
        assert reply.status_code == 200, reply.content
        answer = reply.json() if reply.content else {}
        assert set(answer.get("errors", {})) <= set(boxes)
        if "view" in answer:
            self._check_view(answer["view"])
            self.views[handle] = answer["view"]
        return " ".join(answer.get("errors", {}).values())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        slack, method = self.server, self.path.removeprefix("/api/")
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        sent = json.loads(body) if "json" in self.headers["Content-Type"] else dict(parse_qsl(body))
        slack.calls.append(method)
        slack.received += body
        planned = slack.next_reply.pop(method, None)
        if isinstance(planned, int):
            return self._reply(429, {"ok": False, "error": "ratelimited"}, planned)
        try:
            if planned not in (None, "lost"):
                raise Refused(planned)
            reply = {"ok": True, **slack.answer(method, self.headers["Authorization"], sent)}
        except Refused as refused:
            reply = {"ok": False, "error": str(refused)}
        return self._reply(503, {}) if planned == "lost" else self._reply(200, reply)

    def _reply(self, status, reply, retry_after=None):
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if retry_after:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        """Keeps quiet."""


@contextmanager
def serving(tenant, manifest):
    with StandIn(tenant, manifest) as slack:
        threading.Thread(target=slack.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield slack
        finally:
            slack.shutdown()
    assert slack.faults_found == []

"""An OpenID Connect provider on loopback. It signs in whoever `claims` describes, and checks PKCE and the secret."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

import jwt

CLIENT, SECRET = "memgov", "the client's secret"


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.claims, self.token_claims, self.codes = {}, {}, {}
        self.wants_basic = False

    def authorize(self, query):
        """Where it sends the browser back to."""
        self.codes[code := secrets.token_hex()] = asked = dict(parse_qsl(query))
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, provider = urlsplit(self.path), self.server
        if url.path == "/authorization":
            return self.reply(302, {}, Location=provider.authorize(url.query))
        if url.path == "/userinfo":
            return self.reply(200, provider.claims)
        endpoints = {f"{name}_endpoint": f"{provider.url}/{name}" for name in ("authorization", "token", "userinfo")}
        return self.reply(200, {"issuer": provider.url, "jwks_uri": f"{provider.url}/keys", **endpoints})

    def do_POST(self):
        sent, provider = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())), self.server
        challenge = (
            base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest()).decode().rstrip("=")
        )
        basic = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        secret = unquote_plus(basic.partition(":")[2]) if provider.wants_basic else sent.get("client_secret")
        if (provider.codes.pop(sent["code"], {}).get("code_challenge"), secret) != (challenge, SECRET):
            return self.reply(400, {"error": "invalid_grant"})
        claims = {"iss": provider.url, "aud": CLIENT, "exp": time.time() + 60, "sub": provider.claims["sub"]}
        token = jwt.encode(claims | provider.token_claims, SECRET * 2, "HS256")
        return self.reply(200, {"access_token": "a", "token_type": "Bearer", "id_token": token})

    def reply(self, status, body, **headers):
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        """Keeps quiet."""


@contextmanager
def providing():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()

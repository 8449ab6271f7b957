"""An OpenID Connect provider on loopback, which signs in whoever its claims describe."""

import base64
import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

CLIENT_ID, SECRET = "orderline", "a-secret-of-at-least-thirty-two-bytes"
PROVEN = {"email": "kim@EXAMPLE.com", "email_verified": True}


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        # None stands for a provider that has no such endpoint.
        self.userinfo = {"sub": "1", **PROVEN}
        self.token_claims = {}
        self.token_fields = {}
        self.scopes = {"openid", "email", "profile"}
        self.down = False
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    @property
    def settings(self):
        return {"url": self.url, "client_id": CLIENT_ID, "secret": SECRET, "name": "Acme"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        if provider.down:
            self.answer({}, 503)
        elif address.path == "/.well-known/openid-configuration":
            names = ["authorization", "token", *(["userinfo"] if provider.userinfo else [])]
            endpoints = {f"{name}_endpoint": f"{provider.url}/{name}" for name in names}
            self.answer({"issuer": provider.url, "jwks_uri": f"{provider.url}/keys", **endpoints})
        elif address.path == "/authorization":
            asked = provider.asked = dict(parse_qsl(address.query))
            is_known = set(asked["scope"].split()) <= provider.scopes
            outcome = {"code": "granted"} if is_known else {"error": "invalid_scope"}
            query = urlencode({**outcome, "state": asked["state"]})
            self.answer({}, 302, Location=f"{asked['redirect_uri']}?{query}")
        else:
            self.answer(provider.userinfo, 200 if self.headers["Authorization"] == "Bearer access" else 401)

    def do_POST(self):
        provider = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        expected = ("granted", SECRET, provider.asked["code_challenge"])
        if (form["code"], form["client_secret"], proof.decode().rstrip("=")) != expected:
            return self.answer({"error": "invalid_grant", "error_description": f"Not for {PROVEN}"}, 400)
        now = int(time.time())
        claims = {"iss": provider.url, "aud": CLIENT_ID, "sub": "1", "iat": now, "exp": now + 60}
        token = jwt.encode(claims | provider.token_claims, jwt.Key.load(SECRET, "HS256"), "HS256")
        fields = {"access_token": "access", "token_type": "Bearer", "id_token": token} | provider.token_fields
        return self.answer({name: value for name, value in fields.items() if value})

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass

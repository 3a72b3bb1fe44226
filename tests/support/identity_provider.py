"""An OpenID Connect provider on loopback, which signs in whomever a test names."""

import base64
import hashlib
import json
import secrets
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey
from webauthn.helpers import bytes_to_base64url

from tests.support.samples import fresh

SSO, START, FINISH = "/api/org/sso", "/api/auth/sso/start", "/api/auth/sso/finish"
CLIENT, SECRET = "vedette", "open-sesame"


def person(*groups, **claims):
    name = fresh("person")
    known = {"sub": name, "email": f"{name}@example.com", "email_verified": True}
    return known | {"name": "A Person", "groups": list(groups)} | claims


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, token = self.server, self.headers.get("Authorization", "").removeprefix("Bearer ")
        documents = {
            "/.well-known/openid-configuration": provider.discovery,
            "/keys": {"keys": [provider.key.as_dict(private=False)]},
            "/userinfo": provider.userinfo.get(token),
        }
        document = documents.get(self.path)
        self._answer(200 if document else 404, document)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if basic := self.headers.get("Authorization"):
            pair = base64.b64decode(basic.removeprefix("Basic ")).decode().split(":", 1)
            form["client_id"], form["client_secret"] = map(unquote_plus, pair)
        self._answer(*self.server.redeem(form))

    def _answer(self, status, document):
        self.server.requests += 1
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self, clock):
        super().__init__(("127.0.0.1", 0), Handler)
        self.clock, self.secret, self.requests = clock, SECRET, 0
        self.key = ECKey.generate_key(auto_kid=True)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.discovery = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "userinfo_endpoint": f"{self.url}/userinfo",
            "jwks_uri": f"{self.url}/keys",
        }
        self.userinfo, self._grants = {}, {}

    def form(self, **options):
        """The body that sets this provider up."""
        return {"issuer": self.url, "clientId": CLIENT, "clientSecret": self.secret} | options

    def sign(self, claims):
        return jwt.encode({"alg": "ES256", "kid": self.key.kid}, claims, self.key)

    def visit(self, account, org_id, claims, *, userinfo=None, sign=None):
        """Play the browser, and return the body that finishes. A claim of None is left out."""
        begun = account.using(None).post(START, {"org_id": org_id})
        asked, now = dict(parse_qsl(urlsplit(begun["url"]).query)), int(self.clock.seconds())
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        usual = {"iss": self.url, "aud": asked["client_id"], "nonce": asked["nonce"]}
        claims = usual | {"iat": now, "exp": now + 300} | claims
        claims = {name: value for name, value in claims.items() if value is not None}
        code, access = secrets.token_urlsafe(), secrets.token_urlsafe()
        self.userinfo[access] = userinfo or claims
        tokens = {"id_token": (sign or self.sign)(claims), "access_token": access}
        self._grants[code] = asked, tokens
        answer = urlencode({"code": code, "state": asked["state"], "iss": self.url})
        return {"ticket": begun["ticket"], "url": f"{asked['redirect_uri']}&{answer}"}

    def redeem(self, form):
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT, self.secret):
            return 401, {"error": "invalid_client"}
        asked, tokens = self._grants.pop(form["code"], ({}, None))
        challenge = bytes_to_base64url(hashlib.sha256(form["code_verifier"].encode()).digest())
        expected = asked.get("code_challenge"), asked.get("redirect_uri")
        if (challenge, form["redirect_uri"]) != expected:
            return 400, {"error": "invalid_grant"}
        return 200, tokens | {"token_type": "Bearer"}


@contextmanager
def providing(clock):
    with IdentityProvider(clock) as provider:
        threading.Thread(target=provider.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()

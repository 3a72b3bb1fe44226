"""A WebAuthn authenticator in software, with the part that a browser plays."""

import hashlib
import json
import secrets

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from webauthn.helpers import bytes_to_base64url as encoded
from webauthn.helpers import encode_cbor

PORTAL = "https://portal.example"
PASSKEYS, PASSKEY_LOGIN = "/api/auth/passkeys", "/api/auth/passkey-login"
_PRESENT, _VERIFIED, _ATTESTED = 0x01, 0x04, 0x40


class Authenticator:
    """Holds one passkey. `verifies` says whether it asks for a PIN."""

    def __init__(self, origin=PORTAL):
        self.origin, self.verifies, self.count = origin, True, 0
        self._key, self._id = ec.generate_private_key(ec.SECP256R1()), secrets.token_bytes(16)
        point = self._key.public_key().public_numbers()
        cose = {1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)}
        self.public_key = encode_cbor(cose)

    def create(self, options):
        data = self._data(options["rp"]["id"], _ATTESTED) + bytes(16)
        data += len(self._id).to_bytes(2) + self._id + self.public_key
        return self._credential(
            clientDataJSON=self._client_data("webauthn.create", options),
            attestationObject=encode_cbor({"fmt": "none", "attStmt": {}, "authData": data}),
        )

    def get(self, options):
        self.count += 1
        data, client = self._data(options["rpId"]), self._client_data("webauthn.get", options)
        signed = data + hashlib.sha256(client).digest()
        signature = self._key.sign(signed, ec.ECDSA(hashes.SHA256()))
        return self._credential(clientDataJSON=client, authenticatorData=data, signature=signature)

    def registration(self, account):
        """The body that adds this passkey for the user whose client of account this is."""
        return {"name": "A laptop", "passkey": self.create(account.post(f"{PASSKEYS}/options"))}

    def add(self, account):
        return account.post(PASSKEYS, self.registration(account))

    def proof(self, account):
        """The field that answers a new challenge."""
        return {"passkey": self.get(account.using(None).post(f"{PASSKEY_LOGIN}/options"))}

    def _data(self, site, flags=0):
        flags |= _PRESENT | (_VERIFIED if self.verifies else 0)
        return hashlib.sha256(site.encode()).digest() + bytes([flags]) + self.count.to_bytes(4)

    def _client_data(self, kind, options):
        fields = {"type": kind, "challenge": options["challenge"], "origin": self.origin}
        return json.dumps(fields).encode()

    def _credential(self, **response):
        id, response = encoded(self._id), {name: encoded(each) for name, each in response.items()}
        return {"id": id, "rawId": id, "type": "public-key", "response": response}

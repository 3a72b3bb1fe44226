"""Keys and requests for the two sides of an air gap."""

from vedette_schema import signing

KEY = bytes(range(32))
KEYS = {"airgap_signing_key": KEY.hex(), "airgap_trusted_keys": signing.public_key(KEY)}
EXPORT, IMPORT, STATUS = "/api/airgap/export", "/api/airgap/import", "/api/airgap/status"


def report(intel, *values, **query):
    intel.post("/api/import", "\n".join(values), source="private-source", **query)


def retract(intel, value):
    intel.post("/api/retractions", {"value": value, "reason": "Wrong"})


def export(intel, **body):
    response = intel.send("POST", EXPORT, body)
    assert response.status_code == 200, response.text
    return response.content


def campaigns(intel):
    return {each["name"]: each for each in intel.get("/api/campaigns")}

"""Succeeds while the service in this container is ready."""

import os
import ssl
import sys
from http.client import HTTPConnection, HTTPSConnection

port = int(os.environ["VEDETTE_PORT"])
if os.environ.get("VEDETTE_TLS_CERT"):
    # The certificate names the public host, not loopback, and nothing secret is sent.
    unchecked = ssl.create_default_context()
    unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
    connection = HTTPSConnection("127.0.0.1", port, timeout=8, context=unchecked)
else:
    connection = HTTPConnection("127.0.0.1", port, timeout=8)
connection.request("GET", "/ready")
sys.exit(connection.getresponse().status != 200)

"""Exits with 0 if the server in this container is ready."""

import http.client
import os
import ssl
import sys

given = os.environ.get("SIGNSERVE_PORT", "")
port = int(given) if given.isdigit() else 8000  # as the server does, it passes over Kubernetes's tcp://ADDRESS:PORT
connection = http.client.HTTPConnection("127.0.0.1", port, timeout=4)
if os.environ.get("SIGNSERVE_TLS_CERT"):
    unchecked = ssl.create_default_context()  # the certificate is for the public name, not for loopback
    unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=4, context=unchecked)
connection.request("GET", "/readyz")
sys.exit(connection.getresponse().status != 200)

"""What intel's TAXII server and its TAXII subscriptions must agree on."""

TAXII = "application/taxii+json;version=2.1"
ROOT = "/taxii2/vedette/"

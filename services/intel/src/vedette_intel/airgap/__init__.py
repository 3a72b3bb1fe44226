"""Signed bundles, which carry intelligence to a deployment that has no network."""

"""Sharing one event loop between requests, organisations and background work."""

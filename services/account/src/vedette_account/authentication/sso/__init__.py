"""Signing in through an organisation's provider."""

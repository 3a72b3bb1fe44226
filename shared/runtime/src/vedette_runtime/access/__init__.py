"""Credentials and organisations: who is calling."""

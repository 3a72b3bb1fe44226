"""Heartbeats, and the state of the host that they carry."""

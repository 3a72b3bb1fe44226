"""Runs a policy over stored events, and stores nothing."""

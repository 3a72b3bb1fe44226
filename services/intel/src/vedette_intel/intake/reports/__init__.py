"""Threats that callers report."""

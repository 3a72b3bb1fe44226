"""Signed evidence for auditors, and erasure of an organisation's data."""

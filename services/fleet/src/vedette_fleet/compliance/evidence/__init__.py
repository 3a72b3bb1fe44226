"""Signed reports of a period, for an auditor."""

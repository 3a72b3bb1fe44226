"""Analysts' tags and notes."""

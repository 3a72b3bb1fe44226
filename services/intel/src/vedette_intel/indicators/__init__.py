"""Indicators: what is stored of them, and reading it."""

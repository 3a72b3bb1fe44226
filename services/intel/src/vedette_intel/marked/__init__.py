"""Marked evidence, which only its own organisation reads."""

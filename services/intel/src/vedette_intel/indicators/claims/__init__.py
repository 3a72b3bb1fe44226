"""Stored claims: evidence kept apart by its origin, so that it can be undone or withheld."""

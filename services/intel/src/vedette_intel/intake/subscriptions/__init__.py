"""Imports that are fetched on a schedule."""

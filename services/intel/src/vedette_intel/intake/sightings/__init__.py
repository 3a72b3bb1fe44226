"""Sightings and false positives that callers report."""

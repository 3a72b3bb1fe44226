"""Stored sightings and false positives."""

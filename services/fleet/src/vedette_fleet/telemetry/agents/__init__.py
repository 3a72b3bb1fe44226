"""Enrolling and removing agents, and noticing when they fall silent."""

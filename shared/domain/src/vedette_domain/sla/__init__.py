"""Availability, counted by the minute."""

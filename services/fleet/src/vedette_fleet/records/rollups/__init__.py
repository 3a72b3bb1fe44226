"""Counts of events by hour, kept up in the background."""

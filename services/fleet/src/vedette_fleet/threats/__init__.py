"""The events that agents report."""

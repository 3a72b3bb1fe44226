"""The one write path: everything becomes a report."""

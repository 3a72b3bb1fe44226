"""The blocklists and rules that agents fetch."""

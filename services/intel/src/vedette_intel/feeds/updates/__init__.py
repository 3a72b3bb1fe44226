"""What agents fetch: rules and blocklists, whole or as a delta."""

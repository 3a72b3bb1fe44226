"""The stored second factors, and what follows when they change."""

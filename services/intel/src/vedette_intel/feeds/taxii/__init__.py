"""Read-only TAXII 2.1."""

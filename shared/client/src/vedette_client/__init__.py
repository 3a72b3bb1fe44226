"""A typed HTTP client for Vedette, and the command vedette."""

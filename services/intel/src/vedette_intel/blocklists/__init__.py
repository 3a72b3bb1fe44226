"""Plain lists for firewalls and resolvers."""

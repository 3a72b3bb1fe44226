"""Lists for firewalls and resolvers, in the formats that they read."""

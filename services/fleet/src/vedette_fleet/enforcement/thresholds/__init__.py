"""Counts attackers' events, and blocks those that reach a rule's threshold."""

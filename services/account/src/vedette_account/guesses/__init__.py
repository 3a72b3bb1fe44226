"""Throttling of wrong passwords and codes."""

"""Organisations, their tiers and their trust."""

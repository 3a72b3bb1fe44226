"""Policies, and which of them each agent gets."""

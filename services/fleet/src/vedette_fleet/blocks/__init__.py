"""Addresses that an organisation blocks on all of its agents."""

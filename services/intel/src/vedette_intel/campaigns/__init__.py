"""Campaigns: groups of indicators that belong to one attack."""

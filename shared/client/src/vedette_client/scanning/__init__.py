"""Matching logs against the blocklists, on the machine that holds them."""

"""Entries listed on an organisation's restricted evidence, which nobody outside it may learn of."""

"""Hindsight: what hosts saw of an indicator before it was listed."""

"""Adds vedette up: all of Vedette on one machine."""

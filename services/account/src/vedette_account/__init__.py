"""Vedette's accounts: users, organisations, sessions and keys."""

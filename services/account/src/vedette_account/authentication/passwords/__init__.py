"""Passwords: hashing, checking, changing and resetting them."""

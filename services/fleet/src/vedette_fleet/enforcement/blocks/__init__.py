"""Blocking an address by hand or by rule, explaining why it is blocked, and unblocking it."""

"""Sigma rules, run on log entries and on process starts."""

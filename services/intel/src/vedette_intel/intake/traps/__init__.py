"""Honeypot reports, and what an attacker's commands reveal."""

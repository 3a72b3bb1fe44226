"""Webhook, Slack and e-mail channels, which pass fleet's events to systems and people."""

"""Webhook and Slack channels, which pass fleet's events to other systems."""

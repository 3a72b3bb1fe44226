"""The agent's dealings with fleet: its identity, and the events that it sends."""

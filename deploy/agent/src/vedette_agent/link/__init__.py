"""The agent's dealings with fleet: its identity, heartbeats, updates and events."""

"""Channels: telling other systems what happens in the fleet."""

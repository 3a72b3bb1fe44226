"""Putting the agent on a host that runs systemd, upgrading it, and taking it off."""

"""The script and the wheels that put the agent on a host."""

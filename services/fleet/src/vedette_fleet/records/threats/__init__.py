"""The stored events of agents."""

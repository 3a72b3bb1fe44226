"""What of agents' events goes to intel."""

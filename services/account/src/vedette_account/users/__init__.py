"""People, their addresses and their passwords."""

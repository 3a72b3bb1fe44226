"""Keys for those who have no account."""

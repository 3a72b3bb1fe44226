"""Taking in agents' events, and listing and summarising them."""

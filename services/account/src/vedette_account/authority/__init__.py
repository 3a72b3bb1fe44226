"""Who may do what, and telling the other services."""

"""Following logs, and making events of their lines."""

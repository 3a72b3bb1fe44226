"""What agents report, and what fleet does about it."""

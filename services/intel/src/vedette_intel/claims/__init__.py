"""Evidence that is kept apart by its origin, so that it can be undone or withheld."""

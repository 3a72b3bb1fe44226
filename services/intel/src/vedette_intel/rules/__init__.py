"""Detection rules for agents."""

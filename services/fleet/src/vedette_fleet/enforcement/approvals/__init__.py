"""Actions that an agent takes only when an analyst approves."""

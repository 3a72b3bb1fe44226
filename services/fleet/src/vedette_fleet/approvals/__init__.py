"""Actions that an agent takes only with an analyst's leave."""

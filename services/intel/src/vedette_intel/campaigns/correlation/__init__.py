"""Groups indicators into campaigns as evidence arrives."""

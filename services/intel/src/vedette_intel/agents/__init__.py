"""Intel's copy of which agents fleet has."""

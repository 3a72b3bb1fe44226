"""Reading files of indicators."""

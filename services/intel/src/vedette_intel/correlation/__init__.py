"""Grouping indicators into campaigns."""

"""Totals and charts, from rollups."""

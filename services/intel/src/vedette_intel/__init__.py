"""Vedette's threat intelligence: indicators, campaigns and feeds."""

"""Stored indicators: their tables, who may see what, and looking them up."""

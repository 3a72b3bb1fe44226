"""Analysts' requests to take evidence back."""

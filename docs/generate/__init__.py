"""Writes the generated parts of the manual. `make docs` runs it."""

"""MISP's search of attributes, read-only, for scripts and connectors that were written for MISP."""

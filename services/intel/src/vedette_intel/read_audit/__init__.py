"""Audit entries for reads, which only intel keeps."""

"""Reports, claims and records, and the rules that score them. No I/O."""

"""Analysts' overrides of the score: allowlist entries and pins."""

"""The `alert_threshold` rules."""

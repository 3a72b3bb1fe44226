"""What intel follows of fleet."""

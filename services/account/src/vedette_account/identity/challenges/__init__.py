"""What may be answered only once, and soon."""

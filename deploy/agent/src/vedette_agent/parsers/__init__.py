"""What the lines of a log mean."""

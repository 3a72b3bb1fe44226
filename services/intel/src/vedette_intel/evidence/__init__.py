"""The one write path: adds or removes evidence, scores again, and publishes the result."""

"""The routes for signing up, in and out."""

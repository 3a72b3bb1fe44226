"""Sessions: the credentials that signing in gives."""

"""A short way for what an import only says again."""

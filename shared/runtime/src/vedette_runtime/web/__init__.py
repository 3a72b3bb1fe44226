"""A service as a Litestar application, and the conventions that all its routes share."""

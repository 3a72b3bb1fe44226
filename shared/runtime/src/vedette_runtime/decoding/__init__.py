"""From a request's bytes to a struct, or to an error that names the field."""

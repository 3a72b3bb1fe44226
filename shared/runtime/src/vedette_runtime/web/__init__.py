"""HTTP: routes, decoding, answers and the app factory."""

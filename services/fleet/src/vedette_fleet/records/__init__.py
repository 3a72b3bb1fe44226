"""The stored data that the layers above share. Nothing here has a route."""

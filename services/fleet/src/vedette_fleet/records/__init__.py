"""The stored data that several layers read. Nothing here has a route or decides anything."""

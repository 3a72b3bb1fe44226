"""One writer for each format. They are slow for a long list, so they run off the event loop."""

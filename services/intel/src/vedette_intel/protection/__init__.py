"""What keeps a value off the blocklists, however often it is reported."""

"""The records that the layers above share: users, sessions, credentials and organisations."""

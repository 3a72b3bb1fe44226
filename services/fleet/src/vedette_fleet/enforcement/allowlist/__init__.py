"""What an organisation never wants blocked."""

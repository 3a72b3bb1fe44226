"""Each organisation's OpenID Connect provider, as it is stored."""

"""Speaking OpenID Connect with an organisation's provider."""

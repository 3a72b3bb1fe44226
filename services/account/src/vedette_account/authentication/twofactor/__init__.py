"""Two-factor: TOTP and backup codes."""

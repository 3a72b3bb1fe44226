"""What admins and operators manage: organisations, members, invitations and API keys."""

"""The addresses that an organisation's hosts have, never block, or had a sign-in from."""

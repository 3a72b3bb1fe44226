"""Setting up an organisation's single sign-on."""

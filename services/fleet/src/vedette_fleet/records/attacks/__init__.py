"""The addresses whose failed sign-ins have added up to an attack."""

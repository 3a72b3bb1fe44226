"""Reading and describing campaigns."""

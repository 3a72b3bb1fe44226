"""Evidence with a TLP marking, which only its own organisation reads."""

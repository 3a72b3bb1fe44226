"""The ways in: everything that brings evidence to the indicators, or takes it back."""

"""Takes evidence back."""

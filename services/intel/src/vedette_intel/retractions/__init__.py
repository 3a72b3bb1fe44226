"""Taking evidence back."""

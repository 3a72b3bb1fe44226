"""What hosts saw of listed indicators, before the listing or after it."""

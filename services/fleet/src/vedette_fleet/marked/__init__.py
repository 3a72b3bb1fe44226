"""What an organisation's restricted evidence lists, which nobody outside it may learn."""

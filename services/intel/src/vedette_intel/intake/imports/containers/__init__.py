"""Turns archives, spreadsheets, PDF and HTML into the text and rows that the readers take."""

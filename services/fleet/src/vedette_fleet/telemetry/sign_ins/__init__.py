"""Successful sign-ins, which clear failures and make an address known."""

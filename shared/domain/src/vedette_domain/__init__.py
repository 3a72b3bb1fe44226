"""Vedette's own rules that more than one service applies."""

"""Erasing all that fleet holds for one organisation."""

"""Vedette's wire types, domain events and indicator syntax."""

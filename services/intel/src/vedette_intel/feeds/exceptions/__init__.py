"""The protected values that a listed one would cover, for those who match by themselves."""

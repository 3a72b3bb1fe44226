"""A made-up month and a staged attack, through the public API alone."""

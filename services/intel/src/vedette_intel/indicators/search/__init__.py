"""Finding indicators by their values and by what is known of them."""

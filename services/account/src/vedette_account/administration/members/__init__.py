"""The users of an organisation, as its admins manage them."""

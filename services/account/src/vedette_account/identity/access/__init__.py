"""Credentials and organisations, which intel and fleet copy to authorise requests."""

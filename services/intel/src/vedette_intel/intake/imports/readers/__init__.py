"""One reader for each format. `dispatch` chooses among them."""

"""Each event as a sentence for people, with a page of the console."""

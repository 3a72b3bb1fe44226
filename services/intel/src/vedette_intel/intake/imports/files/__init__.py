"""What a file is, before any record is read: its text, format, layout and banners."""

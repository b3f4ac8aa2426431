"""A finished results folder, opened from Python."""

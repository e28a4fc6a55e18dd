"""Learns from a host's answers which patterns of URL are traps, views, actions or wrong guesses."""

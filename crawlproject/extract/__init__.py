"""Bytes in, links and text out."""

"""Explanations of a crawl, for people."""

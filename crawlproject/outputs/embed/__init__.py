"""Turns chunks into vectors, with a local model or a server, and keeps them in step with the crawl."""

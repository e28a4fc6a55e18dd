"""Signing in, and the cookies that a crawl keeps."""

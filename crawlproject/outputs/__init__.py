"""What comes out of a crawl."""

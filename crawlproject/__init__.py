"""Nutch's crawl cycle in one command, on Scrapy and MongoDB. docs/extending.md names the public Python surface."""

"""One Scrapy command to a module. Scrapy imports them all at each start, so each imports its work only when run."""

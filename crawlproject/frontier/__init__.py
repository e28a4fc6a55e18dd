"""The Scrapy scheduler, its host queues and their exchange with the store."""

"""The hosts that a process owns: their queues, gates, health, robots.txt files and sitemaps."""

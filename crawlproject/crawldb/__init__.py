"""The steps that change the crawl database: inject, generate and updatedb. They block, so run them off the loop."""

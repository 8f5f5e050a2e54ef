"""One module per command. Scrapy imports them all at start-up, so each imports late."""

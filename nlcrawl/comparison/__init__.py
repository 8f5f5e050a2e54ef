"""`scrapy compare`: several strategies from the same seeds, with equal budgets."""

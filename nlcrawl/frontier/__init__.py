"""The scheduler, its queues and the strategies that order them."""

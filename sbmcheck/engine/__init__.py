"""Running any measurement over trials: options, life cycle, scheduler, workers and store."""

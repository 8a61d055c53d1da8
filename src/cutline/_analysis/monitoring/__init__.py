"""A log of scores under a policy, window by window: whether its bounds still hold, and if not, why."""

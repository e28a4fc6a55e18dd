"""A user's own spider, which runs in passes from its start requests."""

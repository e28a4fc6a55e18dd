"""The browser, and when to use it."""

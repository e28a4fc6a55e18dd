"""Links that are actions, or other views of a page."""

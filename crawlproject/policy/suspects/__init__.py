"""Whether a response is the page that was asked for, and whether its host is to be trusted."""

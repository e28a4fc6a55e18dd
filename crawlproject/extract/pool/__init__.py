"""The processes that parse, each job within limits on time and memory."""

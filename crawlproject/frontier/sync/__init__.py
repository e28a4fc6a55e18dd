"""The frontier's traffic with the store."""

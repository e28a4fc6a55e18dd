"""Scrapy signals that a run sends, besides Scrapy's own."""

#: Sent before each exchange with the store.
committing = object()
#: Sent when this process gives a host back, with `host`: its name.
host_released = object()
#: Sent once when the run starts to close, with `finished`: false if it was interrupted or has failed.
closing = object()
#: Sent when all that this process fetched is in the store. Its handlers may be coroutines.
stored = object()
#: Sent when a pass of a user's spider opens after the run has begun.
pass_opened = object()
#: Sent when a pass's requests have run out.
pass_finished = object()

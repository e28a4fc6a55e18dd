"""Fixed limits on what a site can make us do. docs/reference/limits.md lists them for users."""

KIB = 1024
MIB = 1024 * KIB

URL_LENGTH = 8000  # RFC 9110 §4.1 asks that this much be supported
HEADER_BYTES = 256 * KIB  # Chromium's limit
HEADER_LINES = 1000  # different ones
BYTES_PER_HEADER = 500  # in memory, for the budgets
REDIRECT_HOPS = 20  # the Fetch standard's limit
LINKS_PER_PAGE = 100_000
LINK_BYTES_PER_PAGE = 16 * MIB  # of their URLs, each of which may repeat a long base
TEXT_CHARACTERS = 64 * MIB  # of a PDF or an office file
ANCHOR_LENGTH = 200
INLINKS_PER_URL = 10
OFF_SITE_ROWS = 1000
ASSET_ROWS = 1000  # of those that are not wanted
ROBOTS_BYTES = 512 * KIB  # RFC 9309 §2.5 asks for at least 500 KiB
SITEMAP_BYTES = 64 * MIB  # the protocol allows 50 MiB
VIEWS_PER_HOST = 200  # learned shapes of URL
SITEMAP_DEPTH = 5
SITEMAPS_PER_HOST = 100_000
SITEMAP_URL_BYTES = 12 * MIB  # of one host's sitemaps, which wait in its record
TRIES_PER_REQUEST = 100  # besides `retries`, for a middleware that keeps returning requests
BODY_BYTES = 64 * MIB  # of all the large bodies in one process
SMALL_BODY_BYTES = 512 * KIB
SEED_LINE = MIB
HOST_LENGTH = 253  # the longest name that the DNS can hold
ERROR_BYTES = MIB  # read of a response that is not a 2xx
CODINGS = 4
COMPRESSED_PARTS = 10_000  # gzip members or zstd frames
ROBOTS_HOPS = 10  # RFC 9309 §2.3.1.2 asks for at least five
REQUESTS_PER_ADDRESS = 8  # in flight, however many names share the address
COOKIE_BYTES = 4096  # this and the next are the limits of browsers
COOKIES_PER_DOMAIN = 180

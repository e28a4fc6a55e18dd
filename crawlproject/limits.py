"""Fixed limits on what a site can make us do. docs/limits.md lists them for users."""

KIB = 1024
MIB = 1024 * KIB

URL_LENGTH = 8000  # RFC 9110 §4.1 asks that this much be supported
HEADER_BYTES = 256 * KIB  # Chromium's limit
REDIRECT_HOPS = 20  # the Fetch standard's limit
LINKS_PER_PAGE = 100_000
ANCHOR_LENGTH = 200
INLINKS_PER_URL = 10
OFF_SITE_ROWS = 100_000
ROBOTS_BYTES = 512 * KIB  # RFC 9309 §2.5 asks for at least 500 KiB
SITEMAP_BYTES = 64 * MIB  # the protocol allows 50 MiB
SITEMAP_DEPTH = 5
SITEMAPS_PER_HOST = 100_000
SEED_LINE = MIB

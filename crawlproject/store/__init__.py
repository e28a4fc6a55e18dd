"""MongoDB. No other package imports pymongo.

`crawls` has one entry for each crawl. `roots`, `segments` and `workers` are shared too. The rest are named `ID.NAME`:

- `urls`: a row for each URL, rejected ones too. Its key is the host, a space and a 64-bit hash of the URL.
- `hosts`: each host's counts, robots.txt, health, lessons, owner and earliest due time.
- `pages`, `versions`: each URL's latest response with its text and links, and the earlier ones as deltas.
- `items`: what a user's spider has yielded.
- others: the state of search, vectors, indexes, sitemaps, suspect hosts, a spider's pass and the console.
"""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", module="pymongo")  # on import it trips a deprecation warning in `cryptography`
    import pymongo  # noqa: F401

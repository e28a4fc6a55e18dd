"""What Nutch's properties, plugins and files are by default, and what stands in for those that a profile lacks."""

#: From nutch-default.xml, for a folder that does not have it.
DEFAULTS = {
    "db.fetch.interval.default": "2592000",
    "fetcher.server.delay": "5.0",
    "fetcher.server.min.delay": "0.0",
    "http.accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "http.accept.language": "en-us,en-gb,en;q=0.7,*;q=0.3",
    "http.proxy.type": "HTTP",
    "index.parse.md": "metatag.description,metatag.keywords",
    "metatags.names": "description,keywords",
    "plugin.includes": "protocol-http|urlfilter-regex|parse-(html|tika)|index-(basic|anchor)|indexer-solr|scoring-opic"
    "|urlnormalizer-(pass|regex|basic)",
}

ADVICE = {
    "db.fetch.retry.max": 'a URL fails after three runs; "retries" counts the tries within a run.',
    "db.fetch.schedule.class": 'set "schedule" to "nutch" for the adaptive one, or to "fixed".',
    "fetcher.max.crawl.delay": 'any Crawl-delay is obeyed; "max_wait" says how long a run waits for one.',
    "fetcher.server.delay": "with several threads for a host, Nutch goes by fetcher.server.min.delay instead.",
    "generate.max.count": '"max_per_host" limits the whole crawl, and --top-n a round.',
    "http.agent.email": '"contact" holds one address, and took http.agent.url.',
    "http.proxy.exception.list": "every request goes through the proxy.",
    "http.redirect.max": "redirects are always followed.",
    "http.robot.rules.allowlist": "robots.txt is always obeyed.",
    "http.robots.agents": 'robots.txt is read for "agent" alone.',
    "http.tls.certificates.check": 'certificates are always verified; "ca_file" adds an authority.',
    "index.parse.md": "it did nothing without the plugins parse-metatags and index-metadata.",
    "index.static": "it did nothing without the plugin index-static.",
    "scoring.depth.max": "it did nothing without the plugin scoring-depth.",
    "urlfilter.regex.rules": 'put these rules in a file, and name it in "urlfilter".',
}

OTHER_FILES = {
    "index-writers.xml": 'name the server in "solr", "elasticsearch" or "opensearch".',
}

#: The plugins whose work the crawler or the profile does.
BUILT_IN = {
    "creativecommons", "feed", "headings", "index-anchor", "index-basic", "index-metadata", "index-more",
    "index-static", "indexer-csv", "indexer-elastic", "indexer-opensearch-1x", "indexer-solr", "language-identifier",
    "parse-html", "parse-js", "parse-metatags", "parse-tika", "protocol-htmlunit", "protocol-http",
    "protocol-httpclient", "protocol-interactiveselenium", "protocol-okhttp", "protocol-selenium", "scoring-depth",
    "scoring-opic", "urlfilter-domain", "urlfilter-domainblacklist", "urlfilter-domaindenylist", "urlfilter-prefix",
    "urlfilter-regex", "urlfilter-suffix", "urlfilter-validator", "urlnormalizer-basic", "urlnormalizer-pass",
    "urlnormalizer-regex",
}  # fmt: skip

_REWRITE = 'write its rules as a regex-normalize.xml, and name that in "url_rewrite".'
_FILTER = 'write its rules as a regex-urlfilter.txt, and name that in "urlfilter".'
#: Those whose work it does once the user has taken a step.
STAND_INS = {
    "index-links": "`crawlproject links` lists them; they are not sent to an index.",
    "indexer-dummy": "`crawlproject changes` lists what an index would get.",
    "scoring-link": "run `crawlproject rank` in place of webgraph, linkrank and scoreupdater.",
    "urlfilter-automaton": _FILTER,
    "urlfilter-fast": _FILTER,
    "urlfilter-ignoreexempt": '"asset_hosts" admits files from other hosts.',
    "urlnormalizer-ajax": 'routes such as #!/page are crawled in the browser, unless "render" is off.',
    "urlnormalizer-host": _REWRITE,
    "urlnormalizer-protocol": _REWRITE,
    "urlnormalizer-slash": _REWRITE,
}

LACKING = {
    "exchange-jexl", "index-arbitrary", "index-geoip", "index-jexl-filter", "index-replace", "indexer-cloudsearch",
    "indexer-kafka", "indexer-rabbit", "microformats-reltag", "mimetype-filter", "parse-ext", "parse-zip",
    "parsefilter-debug", "parsefilter-naivebayes", "parsefilter-regex", "protocol-file", "protocol-foo", "protocol-ftp",
    "publish-rabbitmq", "scoring-metadata", "scoring-orphan", "scoring-similarity", "subcollection", "tld", "urlmeta",
    "urlnormalizer-querystring",
}  # fmt: skip

PLUGINS = BUILT_IN | STAND_INS.keys() | LACKING

"""The Scrapy settings of the project. Any option can be given a default here too, as in `CRAWL_DELAY = 2`."""

BOT_NAME = "crawlproject"
SPIDER_MODULES = ["crawlproject.spiders"]
NEWSPIDER_MODULE = "crawlproject.spiders"
COMMANDS_MODULE = "crawlproject.commands"
ADDONS = {"crawlproject.run.addon.CrawlAddon": 0}
DOWNLOADER = "crawlproject.compat.downloader.Downloader"
SCHEDULER = "crawlproject.frontier.scheduler.Scheduler"

DOWNLOAD_HANDLERS = {
    "http": "crawlproject.http.handler.HttpHandler",
    "https": "crawlproject.http.handler.HttpHandler",
    "data": None,
    "file": None,
    "ftp": None,
    "s3": None,
}

DOWNLOADER_MIDDLEWARES = {
    "crawlproject.middlewares.conditional.ConditionalMiddleware": 450,
    "crawlproject.middlewares.redirect.OwnRedirectMiddleware": 600,
    "crawlproject.middlewares.login.LoginMiddleware": 650,
    "crawlproject.middlewares.cookies.CookiesMiddleware": 700,
    # These come after any middleware of yours, so that they see the request as it is sent.
    "crawlproject.middlewares.scope.ScopeMiddleware": 1010,
    "crawlproject.middlewares.robots.RobotsMiddleware": 1020,
    "crawlproject.middlewares.identity.IdentityMiddleware": 1030,
    "crawlproject.middlewares.credentials.CredentialsMiddleware": 1040,
    "crawlproject.render.middleware.RenderMiddleware": 1045,
    "crawlproject.middlewares.gate.GateMiddleware": 1050,
    "crawlproject.middlewares.identity.SignatureMiddleware": 1060,
    # Replaced by those above, by the frontier or by the download handler.
    "scrapy.downloadermiddlewares.cookies.CookiesMiddleware": None,
    "scrapy.downloadermiddlewares.downloadtimeout.DownloadTimeoutMiddleware": None,
    "scrapy.downloadermiddlewares.httpcompression.HttpCompressionMiddleware": None,
    "scrapy.downloadermiddlewares.httpproxy.HttpProxyMiddleware": None,
    "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
    "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
    "scrapy.downloadermiddlewares.useragent.UserAgentMiddleware": None,
}

SPIDER_MIDDLEWARES = {
    "crawlproject.spiders.middleware.OwnSpiderMiddleware": 40,
}

ITEM_PIPELINES = {
    "crawlproject.pipelines.literals.LiteralsPipeline": 100,
    "crawlproject.pipelines.store.StorePipeline": 1000,
    "crawlproject.pipelines.long_pages.LongPagesPipeline": 1010,
}

EXTENSIONS = {
    "crawlproject.extensions.closespider.CloseSpider": 0,
    "crawlproject.extensions.feeds.DocumentFeeds": 0,
    "crawlproject.extensions.indexing.Indexing": 0,
    "scrapy.extensions.closespider.CloseSpider": None,
    "scrapy.extensions.feedexport.FeedExporter": None,
    # Both open a port through which the process can be controlled.
    "scrapy.extensions.remote_control.RemoteControl": None,
    "scrapy.extensions.telnet.TelnetConsole": None,
}

# The frontier enforces `concurrency` and `host_concurrency`, and counts no request that is only waiting.
CONCURRENT_REQUESTS = 0
CONCURRENT_REQUESTS_PER_DOMAIN = 1_000_000
CONCURRENT_ITEMS = 1  # the default starts 100 tasks for each response
SCRAPER_SLOT_MAX_ACTIVE_SIZE = 200_000_000  # at the default of 5 MB, pages that wait for the browser stall every host

RETRY_HTTP_CODES = [408, 421, 425, 429, *range(500, 600)]
RETRY_EXCEPTIONS = ["crawlproject.fetch.errors.TransientError"]
RETRY_GIVE_UP_LOG_LEVEL = "DEBUG"

LOG_LEVEL = "WARNING"
FEED_EXPORTERS = {"csv": "crawlproject.extensions.feeds.CsvExporter"}
FEED_EXPORT_ENCODING = "utf-8"
WARN_ON_GENERATOR_RETURN_VALUE = False

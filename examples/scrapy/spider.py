"""An ordinary spider under a heed fleet's limits. Run as many at once as you like:

    HEED_SERVER=http://localhost:8080 scrapy runspider spider.py -a urls=urls.txt -O pages.jsonl
"""

from pathlib import Path

import scrapy

from heed_middleware import HeedError, HeedMiddleware


class Titles(scrapy.Spider):
    name = "titles"
    custom_settings = {
        "DOWNLOADER_MIDDLEWARES": {HeedMiddleware: 950},
        "RETRY_ENABLED": False,
        "AUTOTHROTTLE_ENABLED": False,
        "ROBOTSTXT_OBEY": False,  # the fleet does
        "DOWNLOAD_DELAY": 0,
        "CONCURRENT_REQUESTS": 16,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
    }

    async def start(self):
        for url in Path(self.urls).read_text().split():
            yield scrapy.Request(url, errback=self.failed)

    def parse(self, response):
        yield {"url": response.url, "title": response.css("title::text").get()}

    def failed(self, failure):
        code = failure.value.code if failure.check(HeedError) else failure.type.__name__
        yield {"url": failure.request.url, "error": code}

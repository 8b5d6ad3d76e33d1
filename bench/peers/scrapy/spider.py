"""Fetches a list with Scrapy, and saves each body in a file.

    scrapy runspider spider.py -a urls=FILE -a out=DIR
"""

from pathlib import Path

import scrapy


class ListSpider(scrapy.Spider):
    name = "list"
    custom_settings = {
        "COOKIES_ENABLED": False,
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
    }

    async def start(self):
        for url in Path(self.urls).read_text().split():
            yield scrapy.Request(url, dont_filter=True)

    def parse(self, response):
        Path(self.out, response.url.rpartition("/")[2]).write_bytes(response.body)

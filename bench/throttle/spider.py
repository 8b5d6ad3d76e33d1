"""A spider with Scrapy's default settings."""

import scrapy


class Items(scrapy.Spider):
    name = "items"

    async def start(self):
        for number in range(1, 101):
            yield scrapy.Request(f"{self.api}/scrapy/{number}")

    def parse(self, response):
        yield response.json()

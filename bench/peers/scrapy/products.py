"""Fetches a list with Scrapy, and takes each page's products with its selectors.

    scrapy runspider products.py -a urls=FILE -o records.jsonl
"""

import spider


class ProductSpider(spider.ListSpider):
    name = "products"

    def parse(self, response):
        for product in response.css(".product"):
            price = product.css(".price::text").get()
            yield {
                "url": response.url,
                "data": {
                    "name": product.css("h2::text").get(),
                    "price": float(price.lstrip("$").replace(",", "")),
                    "link": response.urljoin(product.css("a::attr(href)").get()),
                },
            }

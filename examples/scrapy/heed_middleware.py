"""A Scrapy downloader middleware that puts a spider under a heed fleet's limits and judgement.

Copy this file into your project, set HEED_SERVER and HEED_TOKEN in the environment, and use the
settings in spider.py. docs/scrapy.md has the rest.
"""

import base64
import json
import logging
import os
import time
from io import BytesIO
from urllib.parse import urlsplit

from scrapy.exceptions import IgnoreRequest
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.task import deferLater
from twisted.web.client import Agent, FileBodyProducer, HTTPConnectionPool, readBody
from twisted.web.http_headers import Headers

logger = logging.getLogger(__name__)

JUDGED = 1 << 20  # bytes of a body
LONGEST_POLL = 20  # seconds

# heed's code for each kind of exception, by name: Twisted's, and those that Scrapy wraps them in.
ERRORS = {
    "TCPTimedOutError": "connect_failed",
    "ConnectionRefusedError": "connect_failed",
    "DownloadConnectionRefusedError": "connect_failed",
    "NoRouteError": "connect_failed",
    "DNSLookupError": "dns_failed",
    "CannotResolveHostError": "dns_failed",
    "TimeoutError": "timeout",
    "DownloadTimeoutError": "timeout",
    "ResponseNeverReceived": "connection_reset",
    "ResponseFailed": "cut_body",
    "ResponseDataLossError": "cut_body",
    "TunnelError": "proxy_failed",
    "CancelledError": "cancelled",  # as for DOWNLOAD_MAXSIZE
    "DownloadCancelledError": "cancelled",
    "IgnoreRequest": "cancelled",
    "StopDownload": "cancelled",
}


class HeedError(IgnoreRequest):
    """Why a request came to nothing. Its errback gets this.

    class_ and code are heed's. retry_after is in seconds, or None. response is the last, or None.
    """

    def __init__(self, answer, response=None):
        self.class_, self.code, self.response = answer.get("class"), answer["code"], response
        self.retry_after = answer["retry_after_ms"] / 1000 if "retry_after_ms" in answer else None
        super().__init__(f"{self.code}: {answer.get('reason') or answer['message']}")


class HeedMiddleware:
    """Takes a turn before each download, and reports after it. It belongs next to the downloader."""

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def __init__(self, crawler):
        from twisted.internet import reactor  # only once Scrapy has installed its own

        settings = crawler.settings
        check(settings)
        server = settings.get("HEED_SERVER") or os.environ.get("HEED_SERVER")
        if not server:
            raise ValueError("set HEED_SERVER to a scheduler's URL, such as http://localhost:8080")
        self.url = (server if "://" in server else "http://" + server).rstrip("/") + "/v1/permits"
        self.headers = {"Content-Type": ["application/json"]}
        if tokens := os.environ.get("HEED_TOKEN", "").replace(",", " ").split():
            self.headers["Authorization"] = ["Bearer " + tokens[0]]
        self.patience = settings.getfloat("HEED_PATIENCE", 900)

        pool = HTTPConnectionPool(reactor)
        pool.maxPersistentPerHost = settings.getint("CONCURRENT_REQUESTS")
        pool.cachedConnectionTimeout = 30
        self.agent = Agent(reactor, connectTimeout=5, pool=pool)
        self.crawler, self.reactor = crawler, reactor
        self.reached = False  # a scheduler that has answered before is taken to be restarting
        self.permits = {}  # by request: its id, the request as described, and when it was granted

    async def process_request(self, request, spider=None):
        url = urlsplit(request.url)
        if url.scheme not in ("http", "https"):
            return None
        described = {
            "url": url._replace(netloc=url.netloc.rpartition("@")[2], fragment="").geturl(),
            "method": request.method,
            "idempotent": "Idempotency-Key" in request.headers,
            "conditional": "If-None-Match" in request.headers or "If-Modified-Since" in request.headers,
            "progress": request.meta.pop("heed_progress", ""),  # a redirect must not inherit it
        }
        ask = {"request": described, "timeout_ms": int(1000 * min(request.meta.get("download_timeout", 0), 3600))}
        limit = time.monotonic() + self.patience
        while True:
            ask["wait_ms"] = int(1000 * max(0, min(LONGEST_POLL, limit - time.monotonic())))
            status, answer = await self.call("", ask)
            if status == 201:
                self.permits[request] = answer["id"], described, time.monotonic()
                return None
            wait = answer.get("retry_after_ms", 0) / 1000
            if status != 429 or time.monotonic() + wait > limit or not self.crawler.crawling:
                raise self.failure(request, answer)
            await self.sleep(min(wait, LONGEST_POLL))

    async def process_response(self, request, response, spider=None):
        if request not in self.permits:  # it came from the cache
            return response
        ruling = await self.report(request, {
            "status": response.status,
            "headers": {
                name.decode("latin-1"): [value.decode("latin-1") for value in values]
                for name, values in response.headers.items()
                if name.lower() != b"set-cookie"
            },
            "body": base64.b64encode(response.body[:JUDGED]).decode(),
            "partial": len(response.body) > JUDGED or "download_stopped" in response.flags,
            "bytes": len(response.body),
            "latency_ms": 1000 * max(0, request.meta.get("download_latency", 0)),
        })
        # A status such as 404 or 401 speaks for itself, and is left to HttpErrorMiddleware.
        if ruling["decision"] == "accept" or response.status >= 300 and ruling["class"] in ("permanent", "auth"):
            return response
        return await self.retry(request, ruling, response)

    async def process_exception(self, request, exception, spider=None):
        if request not in self.permits:
            return None
        names = (kind.__name__ for kind in type(exception).__mro__)
        code = next((ERRORS[name] for name in names if name in ERRORS), "transport_error")
        ruling = await self.report(request, {"error": code})
        return None if code == "cancelled" else await self.retry(request, ruling)

    async def report(self, request, facts):
        permit, described, granted = self.permits.pop(request)
        facts.update(request=described, duration_ms=1000 * (time.monotonic() - granted))
        status, ruling = await self.call("/" + permit, facts)
        if status != 200:
            raise self.failure(request, ruling)
        self.crawler.stats.inc_value("heed/class/" + ruling["class"])
        return ruling

    async def retry(self, request, ruling, response=None):
        wait = ruling.get("retry_after_ms", 0) / 1000
        if ruling["decision"] != "retry" or request.meta.get("dont_retry") or wait > self.patience:
            raise self.failure(request, ruling, response)
        await self.sleep(wait)
        self.crawler.stats.inc_value("heed/retries")
        return request.replace(dont_filter=True, meta={**request.meta, "heed_progress": ruling["progress"]})

    async def call(self, path, message):
        """Returns the scheduler's status and answer. With no scheduler, the status is 503."""
        limit = time.monotonic() + self.patience
        while True:
            body = FileBodyProducer(BytesIO(json.dumps(message).encode()))
            try:
                asked = self.agent.request(b"POST", (self.url + path).encode(), Headers(self.headers), body)
                response = await maybe_deferred_to_future(asked.addTimeout(60, self.reactor))
                text = await maybe_deferred_to_future(readBody(response).addTimeout(60, self.reactor))
                status, answer, self.reached = response.code, json.loads(text), True
            except Exception as error:
                status, answer = 503, {"code": "no_scheduler", "message": f"no answer from {self.url}: {error}"}
            if status < 500 or not self.reached or time.monotonic() > limit or not self.crawler.crawling:
                return status, answer
            await self.sleep(0.25)

    async def sleep(self, seconds):
        """Sleeps, unless the crawl is stopped first."""
        end = time.monotonic() + seconds
        while self.crawler.crawling and (left := end - time.monotonic()) > 0:
            await maybe_deferred_to_future(deferLater(self.reactor, min(left, 1)))

    def failure(self, request, answer, response=None):
        error = HeedError(answer, response)
        self.crawler.stats.inc_value("heed/failed/" + error.code)
        logger.warning("Gave up %s: %s", request, error)
        return error


def check(settings):
    """Refuses settings that would hold a request back after its turn, or retry it twice over."""
    wrong = [name for name in ("RETRY_ENABLED", "AUTOTHROTTLE_ENABLED", "ROBOTSTXT_OBEY") if settings.getbool(name)]
    fixes = [f"{name} = False" for name in wrong]
    if settings.getfloat("DOWNLOAD_DELAY"):
        fixes.append("DOWNLOAD_DELAY = 0")
    if settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN") < (total := settings.getint("CONCURRENT_REQUESTS")):
        fixes.append(f"CONCURRENT_REQUESTS_PER_DOMAIN = {total}")
    if fixes:
        raise ValueError("heed paces, retries and reads robots.txt, so set " + ", ".join(fixes))

# One product's price as seen from several places. Put in your own host and
# proxies, and your own URLs in tasks.jsonl, then:
#
#   PROXY_PASSWORD=... heed run tasks.jsonl --config heed.yaml --out places
#
# places/attempts.jsonl names the route of each request.

sources:
  shop:
    hosts: [shop.example.com]
    pool: europe

    # A page from another place than the task's counts against the route.
    expect:
      location: {json: store.city}

    extract:
      city: {json: store.city}
      price: {json: price}

pools:
  europe:
    proxies:
      - {url: "http://heed:${PROXY_PASSWORD}@berlin-1.example.net:3128", location: de/berlin}
      - {url: "http://heed:${PROXY_PASSWORD}@berlin-2.example.net:3128", location: de/berlin}
      - {url: "socks5://heed:${PROXY_PASSWORD}@paris.example.net:1080", location: fr/paris}
    price: {per_gb: 4.5}

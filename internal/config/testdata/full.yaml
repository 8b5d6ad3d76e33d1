user_agent: heed/1.0 (ops@example.com)          # honest and stable; users add their contact
allow_networks: []                # private ranges that may be fetched, as CIDRs
alerts: {webhook: "https://hooks.example.com/${HOOK}"}
trace_url: http://jaeger:16686/trace/{id}    # makes trace ids into links
retention: 30d                    # of a fleet's finished jobs; unset, they are kept

defaults:                         # these are the defaults
  rate: 2/s                       # the pace to start at: 5/s, 30/m, 100/10s
  max_rate: 10/s                  # the highest pace
  concurrency: 4                  # in flight for each source, fleet-wide
  volume: auto/1h                 # rolling budget: 200/1h, or `auto`: learned from a block
  robots: obey                    # or ignore
  timeout: {connect: 10s, read: 30s, total: 2m}
  max_body: 32MiB                 # after decoding
  retry:
    deadline: 6h                  # from a task's first attempt; also location_deadline
    budget: 20%                   # of the pace, with a reserve of 10; or 100/1h. Past it, retries wait
    jitter: full                  # equal, decorrelated
    transport: {attempts: 3, base: 250ms, cap: 5s}
    server: {attempts: 3, base: 1s, cap: 30s}
    corrupt: {attempts: 2, base: 1s, cap: 5s}
    throttled: {attempts: 8, base: 5s, cap: 2m}
  breaker: {failures: 5, ratio: 50%, successes: 3, cooldown: 5s, max_cooldown: 5m}
  refusal: {action: hold, cooldown: 10m}      # or slow, or reroute

sources:
  shop:                           # its hosts share one set of limits
    hosts: [shop.example.com, "*.cdn.example.com", "api.example.com:8443/search"]
    hours: "22:00-06:00 Europe/Berlin"
    bandwidth: 5MiB/s
    pace_jitter: 20%              # spreads the gaps; the average pace stays under max_rate
    idempotent: true              # its POSTs only read
    headers: {Accept-Language: de, X-Api-Key: "${SHOP_KEY}"}
    classify:                     # this source's own signals, before the built-in ones
      - {status: 418, class: throttled}
      - {json: error.code, equals: SLOW_DOWN, class: throttled}
    expect:
      content_type: application/json
      size: {min: 200B}
      contains: []                # also not_contains, final_url, css
      location: {json: store.city}    # or css, header: must name the last part of the task's location
      json: [total]               # paths (gjson syntax) that must be present
      records: {json: items, min: 1, id: id, fields: [id, price]}    # or css
    extract: {price: {json: price}, link: {css: a, attr: href}}    # for each record, or else for the page
    auth:
      oauth2: {token_url: "https://shop.example.com/token", client_id: ID, client_secret: "${SECRET}"}
    pool: office
    session: {mode: sticky, lifetime: 10m}    # or rotating; a session binds a route and its cookies
    follow: {depth: 3, sitemaps: true}        # also css, include, exclude, max_pages
    paginate: {next: {json: links.next}}      # or {css: …}, {header: Link}; also max_pages, while: {json: has_more}
    # or  paginate: {cursor: {json: meta.next, param: after}}, with `into: variables.after` for a JSON body
    # or  paginate: {page: {param: page, start: 1}}
    browser: {enabled: true}                  # also wait_for (a selector), watch (URL globs), load: [images]

pools:
  office:
    proxies: ["http://user:${PASS}@proxy-a:3128", {url: "socks5://proxy-b:1080", location: de/berlin}]
    price: {per_gb: 4.5}          # or per_request; for reports

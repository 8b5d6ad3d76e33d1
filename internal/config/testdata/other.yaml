# The forms that full.yaml leaves out.
allow_networks: [10.1.2.3/8, 192.168.0.7]
pools:
  bought: {proxies: "${PROXY}", price: {per_request: 0.001}}
sources:
  forum:
    hosts: forum.example.com
    volume: 200/1h
    robots: ignore
    retry: {budget: 100/1h, location_deadline: 1h30m, jitter: decorrelated}
    pool: bought
    refusal: {action: reroute}
    auth:
      login: {url: "https://forum.example.com/login", form: {pin: 0042, password: "${PASSWORD}"}}
    classify: {status: [200, 999], header: x-wall, contains: on, class: refused, wait: 1m}
    expect:
      content_type: Text/HTML; charset=utf-8
      contains: Posts
      not_contains: ["$${title}"]
      final_url: /topic/
      css: main
      records: {id: {css: .post, attr: id}, fields: [h2], css: .post}
    follow: {depth: 0, css: nav, include: /topic/, exclude: ['\.pdf$', /user/], max_pages: 50}
    paginate: {page: {param: p}, max_pages: 9}
    browser: {enabled: true, wait_for: "#posts", watch: /api/*, load: [images, fonts]}
  api.example.com:
    paginate: {cursor: {json: meta.next, into: variables.after}, while: {json: has_more}}

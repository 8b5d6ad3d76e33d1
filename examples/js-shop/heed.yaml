# The products of a shop whose pages are empty until their scripts have run.
# It needs Chromium. Put in your own host and selectors, then:
#
#   heed run https://shop.example.com/lamps --config heed.yaml --out lamps
#
# Each product becomes a line of lamps/records.jsonl and records.csv.

sources:
  shop:
    hosts: [shop.example.com]
    # Every script and API call of a page takes a turn, as the page does.
    rate: 5/s

    browser:
      enabled: true
      wait_for: .product
      # A refusal of the shop's own statistics is no reason to fail a page.
      watch: ["/api/*"]

    # These rules read the DOM, and not the empty shell that the server sends.
    expect:
      records: {css: .product, min: 1, fields: [h2, .price]}

    extract:
      name: {css: h2}
      price: {css: .price}

    follow: {css: "nav a", depth: 2}

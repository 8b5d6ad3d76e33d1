# The products of an HTML shop, from its category pages. Put in your own host
# and selectors, then:
#
#   heed run https://shop.example.com/lamps --config heed.yaml
#
# Each product becomes a line of heed-out/records.jsonl and records.csv.

sources:
  shop:
    hosts: [shop.example.com]
    rate: 1/s

    classify:
      # This shop asks for patience with a 200.
      - {css: "#waiting-room", class: throttled}

    # If the shop is redesigned, its pages fail instead of giving empty rows.
    expect:
      content_type: text/html
      records: {css: .product, min: 1, fields: [h2, .price]}

    extract:
      sku: {css: .product, attr: data-sku}
      name: {css: h2}
      price: {css: .price}
      link: {css: a, attr: href}

    paginate:
      next: {css: "a[rel=next]"}

# Every product of an HTML shop, from its home page through its categories. Put
# in your own host and selectors, then:
#
#   heed run https://shop.example.com/ --config heed.yaml --out shop --records csv,parquet
#
# Each product becomes a row of shop/records-product.csv and .parquet, beside its category.

sources:
  shop:
    hosts: [shop.example.com]

    classify:
      # This shop asks for patience with a 200.
      - {css: "#waiting-room", class: throttled}

    # The first kind whose match is in a page's URL applies.
    pages:
      - name: product
        match: /p/
        extract:
          # If the shop is redesigned, its pages fail instead of giving empty rows.
          sku: {css: .sku, required: true}
          name: {css: h1}
          price: {css: .price, as: number}
          images: {css: .gallery img, attr: src, all: true, as: url}
          specs: {css: .specs tr, key: {css: th}, value: {css: td}}
      - name: category
        match: /c/
        expect: {records: {css: .card, min: 1}}
        paginate: {next: {css: "a[rel=next]"}}
        follow: {css: .card, carry: {category: {css: h1}}}
      - name: home
        follow: {include: [/c/]}

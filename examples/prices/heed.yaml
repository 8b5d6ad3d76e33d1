# A shop's prices, every night, with only what has changed reported. Put in your
# own host and selectors, then run this from cron:
#
#   heed run https://shop.example.com/ --config heed.yaml --series prices --keep 30
#
# Every page but a product's is taken for a listing, so start from one that shows
# products. The night's changes are in prices/latest/changes.csv. See docs/series.md.

sources:
  shop:
    hosts: [shop.example.com]
    pages:
      - name: product
        match: /p/
        record_key: [sku]
        extract:
          sku: {css: .sku, required: true}
          name: {css: h1}
          price: {css: .price, as: number}
      - name: listing
        # A listing with no products is then a failure, and never a reason to call them gone.
        expect: {records: {css: .card, min: 1}}
        paginate: {next: {css: "a[rel=next]"}}
        follow: {css: .card}

# Every order of a JSON API in full, when its list gives only a summary of each.
# The list is paged as Django REST framework pages it. Put in your own host and
# paths, then:
#
#   heed run https://api.example.com/orders/ --config heed.yaml --out orders --records parquet
#
# Each order becomes a row of orders/records-order.parquet.

sources:
  api:
    hosts: [api.example.com]
    pages:
      - name: order
        match: '/orders/\d+/'
        extract:
          number: {json: id, required: true}
          total: {json: total, as: number}
          paid: {json: paid}
          lines: {json: lines, all: true, fields: {sku: {json: sku}, quantity: {json: quantity}}}
      - name: list
        expect: {records: {json: results, id: id}}
        # With the total, a list that stops early fails the run.
        paginate: {next: {json: next}, total: {json: count}}
        follow: {json: id, url: "/orders/{}/", carry: {customer: {json: customer}}}

# Every order from a JSON API with a cursor. Put in your own host and paths, then:
#
#   API_KEY=... heed run https://api.example.com/v1/orders --config heed.yaml --out all-orders
#
# Each order becomes a line of all-orders/records.jsonl and records.csv.

sources:
  api:
    hosts: [api.example.com]
    max_rate: 5/s
    headers: {X-Api-Key: "${API_KEY}"}

    classify:
      # This API's own word for a throttle.
      - {json: error.code, equals: BUSY, class: throttled}

    expect:
      content_type: application/json
      json: [has_more]
      records: {json: orders, min: 1, id: id, fields: [id, total]}

    extract:
      order: {json: id}
      total: {json: total}
      city: {json: address.city}

    paginate:
      cursor: {json: next_cursor, param: after}
      while: {json: has_more}

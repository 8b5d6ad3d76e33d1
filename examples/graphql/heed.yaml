# Every product from a GraphQL connection. Put in your own host, and your own
# query in tasks.jsonl, then:
#
#   heed run tasks.jsonl --config heed.yaml --out catalog
#
# Each product becomes a line of catalog/records.jsonl and records.csv.

sources:
  shop:
    hosts: [shop.example.com]

    # These POSTs only read, so one that fails may be sent again.
    idempotent: true

    expect:
      json: [data.products.pageInfo.hasNextPage]
      records: {json: data.products.nodes, id: id, fields: [id, name]}

    extract:
      product: {json: id}
      name: {json: name}

    paginate:
      cursor: {json: data.products.pageInfo.endCursor, into: variables.after}
      while: {json: data.products.pageInfo.hasNextPage}

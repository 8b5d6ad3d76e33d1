# The config of `heed demo`, which writes it anew each time. Its sites last only as long as the demo.

defaults:
  expect:
    records: {css: .product, min: 1, fields: [h2, .price]}
  extract:
    name: {css: h2}
    price: {css: .price}
    # stock: {css: .stock}

sources:
{{- range $name, $host := .Plain}}
  {{$name}}: {hosts: ["{{$host}}"]}
{{- end}}

  catalog:
    hosts: ["{{.Catalog}}"]
    paginate: {next: {css: "a[rel=next]"}}

  api:
    hosts: ["{{.API}}"]
    auth:
      # A real secret belongs in the environment: "${CLIENT_SECRET}".
      oauth2: {token_url: "{{.TokenURL}}", client_id: demo, client_secret: not-a-secret}
    expect:
      records: {json: orders, min: 1, fields: [item, total]}
    extract:
      name: {json: item}
      price: {json: total}
      stock: null # an order has none

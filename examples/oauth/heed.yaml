# An API behind OAuth2 client credentials. Put in your own hosts, then:
#
#   CLIENT_ID=... CLIENT_SECRET=... heed run urls.txt --config heed.yaml --out api
#
# One token serves every request, and is renewed before it expires.

sources:
  api:
    hosts: [api.example.com]
    auth:
      oauth2:
        token_url: https://id.example.com/oauth/token
        client_id: "${CLIENT_ID}"
        client_secret: "${CLIENT_SECRET}"
        scope: orders.read

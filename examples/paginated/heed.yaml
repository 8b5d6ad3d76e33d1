# Every issue from a JSON API that names its next page in a Link header. Put in
# your own host and paths, then:
#
#   heed run "https://api.example.com/issues?per_page=100" --config heed.yaml --out issues
#
# Each issue becomes a line of issues/records.jsonl and records.csv.

sources:
  api:
    hosts: [api.example.com]

    # The body is the array. With ids, a page that repeats the one before is caught.
    expect:
      content_type: application/json
      records: {json: "@this", id: id, fields: [id, title]}

    extract:
      issue: {json: id}
      title: {json: title}

    paginate:
      next: {header: Link}
      max_pages: 500

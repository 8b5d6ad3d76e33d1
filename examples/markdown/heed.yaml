# Every page of a documentation site as Markdown, without its menus. Put in your
# own host, then:
#
#   heed run https://docs.example.com/ --config heed.yaml --out manual
#
# Each page becomes a line of manual/records.jsonl.

sources:
  docs:
    hosts: [docs.example.com]
    follow:
      depth: 10
      # Indexes and copies of the sources would only repeat the pages.
      exclude: [/genindex, /search\.html, /_sources/, /_downloads/]
    extract:
      title: {css: title}
      text: {main: true, as: markdown}

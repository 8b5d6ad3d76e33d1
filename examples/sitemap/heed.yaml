# Every article of a site, from its home page and the sitemaps that its
# robots.txt names. Put in your own host, paths and selectors, then:
#
#   heed run https://news.example.com/ --config heed.yaml --out week1
#
# A week later, pay only for what has changed:
#
#   heed run https://news.example.com/ --config heed.yaml --out week2 --since week1
#
# Each delivery is whole: week2 has the bodies and records of unchanged articles too.

sources:
  news:
    hosts: [news.example.com]

    follow:
      sitemaps: true
      depth: 2
      include: [/articles/]
      exclude: ['\?print=']
      max_pages: 20000

    extract:
      headline: {css: article h1}

# Every archive that a folder's index links to, under its own name. Put in your
# own host and extensions, then:
#
#   heed run https://files.example.com/releases/ --config heed.yaml --out files --bodies named
#
# The files are then in files/bodies/files.example.com/releases/. One that is
# cut goes on from where it stopped.

sources:
  files:
    hosts: [files.example.com]
    concurrency: 2
    max_body: 4GiB
    follow:
      depth: 1
      include: ['\.(zip|tar\.gz)$']

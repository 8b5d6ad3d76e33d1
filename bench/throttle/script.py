"""A script that asks for one page after another, and tries none again."""

import sys

import requests

for number in range(1, 101):
    requests.get(f"{sys.argv[1]}/requests/{number}", timeout=120)

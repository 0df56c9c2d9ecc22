"""Prints where this interpreter imports from, besides its own installation."""

import glob
import json
import os
import site
import sys
from urllib.parse import unquote, urlparse

user = [site.USER_SITE] if site.USER_SITE in sys.path else []
own = tuple(os.path.join(prefix, "") for prefix in [sys.prefix, sys.base_prefix, *user])
# The first entry is this script's folder.
folders = [path for path in sys.path[1:] if os.path.isdir(path)]
in_place = [path for path in folders if not os.path.join(path, "").startswith(own)]
releases = []
for folder in folders:
    for info in glob.glob(os.path.join(glob.escape(folder), "*.dist-info")):
        record = os.path.join(info, "direct_url.json")
        origin = {}
        if os.path.exists(record):
            with open(record, encoding="utf-8") as file:
                origin = json.load(file)
        if origin.get("dir_info", {}).get("editable"):
            in_place.append(unquote(urlparse(origin["url"]).path))
        else:
            releases.append("==".join(os.path.basename(info)[: -len(".dist-info")].rsplit("-", 1)))

variables = {"PYTHONUSERBASE": site.USER_BASE} if user else {}
print(json.dumps({"inPlace": in_place, "userPackages": user, "releases": sorted(releases), "variables": variables}))

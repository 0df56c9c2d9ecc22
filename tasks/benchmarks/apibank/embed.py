"""Answers each JSON line `{keywords, texts}` with the index of the text nearest to the keywords, or -1."""

import functools
import json
import sys

# Libraries may print, and standard output carries the replies.
replies, sys.stdout = sys.stdout, sys.stderr

from sentence_transformers import SentenceTransformer, util  # noqa: E402

model = SentenceTransformer(sys.argv[1], device="cpu")
encode = functools.lru_cache(None)(lambda text: model.encode(text, show_progress_bar=False))

for line in sys.stdin:
    request = json.loads(line)
    cosines = [util.cos_sim(encode(request["keywords"]), encode(text)).item() for text in request["texts"]]
    best = max(cosines, default=0)
    print(cosines.index(best) if best > 0 else -1, file=replies, flush=True)

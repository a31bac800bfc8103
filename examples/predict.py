"""python predict.py CLIP [URL]"""

import os
import sys

from signserve.client import Client

with Client(*sys.argv[2:], api_key=os.environ.get("SIGNSERVE_API_KEY")) as client:
    answer = client.predict(sys.argv[1], vocabulary="everyday")
print(answer.gloss or answer.reason)

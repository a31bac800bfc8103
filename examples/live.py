"""python live.py 0 [URL]    for the first camera; a video file can stand in"""

import os
import sys

from signserve.client import Client, camera

with Client(*sys.argv[2:], api_key=os.environ.get("SIGNSERVE_API_KEY")) as client:
    for caption in client.stream(camera(sys.argv[1]), vocabulary="everyday"):
        print(caption.gloss, flush=True)

"""python live.py 0 [URL]    for the first camera; or its rtsp:// address; a video file can stand in"""

import os
import sys

from signserve.client import Client, SignserveError, camera

if len(sys.argv) < 2:
    sys.exit(__doc__)
try:
    with Client(*sys.argv[2:], api_key=os.environ.get("SIGNSERVE_API_KEY")) as client:
        for caption in client.stream(camera(sys.argv[1]), vocabulary="everyday"):
            print(caption.gloss, flush=True)
except SignserveError as error:
    sys.exit(f"{error.code}: {error.message}")

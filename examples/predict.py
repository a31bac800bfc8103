"""python predict.py CLIP [URL]"""

import os
import sys

from signserve.client import Client, SignserveError

if len(sys.argv) < 2:
    sys.exit(__doc__)
try:
    with Client(*sys.argv[2:], api_key=os.environ.get("SIGNSERVE_API_KEY")) as client:
        answer = client.predict(sys.argv[1], vocabulary="everyday")
except SignserveError as error:
    sys.exit(f"{error.code}: {error.message}")
except OSError as error:
    sys.exit(f"{error.filename}: {error.strerror}.")
for warning in answer.warnings:
    print(warning.message, file=sys.stderr)
print(answer.gloss or answer.reason)

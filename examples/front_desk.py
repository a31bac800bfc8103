"""python front_desk.py 0 [URL]    for the first camera; or its rtsp:// address; a video file can stand in"""

import os
import sys
from pathlib import Path

from signserve.client import Client, Configure, SignserveError, camera

DESK = Path(__file__).with_name("front_desk.json")
YES_OR_NO = {"phrases": ["yes", "no"]}
WORTH_ASKING = 0.1
ANSWERS = {
    "greeting": "Welcome. What is your name?",
    "request": "We will help you with: {thing}.",
    "check_in": "You are checked in, {patient}.",
    "room": "Room {number} is down the hall.",
    "thanks": "You are welcome.",
}


def front_desk(client, frames):
    """Gives what the desk says."""
    changes = []
    guess = None  # the phrase that the desk has asked about

    def with_changes():
        for frame in frames:
            while changes:
                yield changes.pop(0)
            yield frame

    for message in client.stream(with_changes(), grammar=DESK):
        match = message.match
        if guess:
            match, guess = (guess if match and match.id == "yes" else None), None
            changes.append(Configure(grammar=DESK))
        elif not match and message.alternatives and message.alternatives[0].confidence >= WORTH_ASKING:
            guess = message.alternatives[0]
            changes.append(Configure(grammar=YES_OR_NO))
            yield f'Did you mean "{guess.text}" Sign yes or no.'
            continue
        yield ANSWERS[match.id].format(**match.slots) if match else "Please sign that again."


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        with Client(*sys.argv[2:], api_key=os.environ.get("SIGNSERVE_API_KEY")) as client:
            for answer in front_desk(client, camera(sys.argv[1])):
                print(answer, flush=True)
    except SignserveError as error:
        sys.exit(f"{error.code}: {error.message}")

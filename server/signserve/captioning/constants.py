"""Every hand-set constant of open captions. `docs/captions.md` says how they work together.

They were chosen on the validation people, for word errors and then for delay. The thresholds on
confidence are not here, since each bundle has its own, fitted when it is exported.
"""

# The search. A window's fit is its cosine to the nearest sign, and it gains (fit − BACKGROUND) × seconds − SIGN_COST.
STRIDE_MS = 120  # between steps: every second frame at 15 fps. Hands that are down for most of a step have stopped.
SHORT_SIGN_MS = 260  # each step tries windows of 1 and 3 times this. A sign is over once this much has followed it.
LONGEST_SIGN_MS = 4800
BEAM = 2  # the best windows of a step, which are tried again at the next with the same start
BACKGROUND = 0.2
SIGN_COST = 0.07  # which keeps one sign from being read as two
OUTSIDE_PENALTY = 0.1  # on the fit of a sign outside the vocabulary, so that those inside win near ties
NON_SIGN_PENALTY = 0.4  # times as much as a window is nearer to a non-sign than BACKGROUND

# What is said, and when.
SIGNING_ODDS = 8.0  # on the tagger's. Someone who faces a sign recogniser signs far more often than they gesture.
PATIENCE_MS = 800  # many signs begin alike, so an early final, an utterance's first sign and `unknown` wait this long
ADAPTATION = 0.3  # each sign's weight in a stream's running share of unsure ones

# Endpoints.
LOST_MS = 500  # a tracker loses fast hands briefly. Hands or frames that are missing for longer end a sign or a word.
STILL_MS = 650  # a hold inside a sign is shorter
REPEAT_TRAVEL = 0.25  # in shoulder widths. A held sign is captioned again only if a hand moves this far.
PAUSE_GLOSSES = 3  # with a sentence model, silence for as long as this many glosses take is a pause

# Spelled words.
MIN_LETTERS = 3  # among signs, which may have two shapes
LETTER_WAIT_MS = 2500  # a word ends this long after its last letter began

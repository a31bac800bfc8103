"""The names of MediaPipe's points. A pair is the signer's left and then right."""

# Of the pose's 33.
NOSE = 0
EYES = [2, 5]
MOUTH = [9, 10]
HEAD = slice(0, 11)
SHOULDERS = [11, 12]
ELBOWS = [13, 14]
WRISTS = [15, 16]
ARM_ENDS = ([15, 17, 19, 21], [16, 18, 20, 22])  # each side's wrist, little finger, index finger and thumb

# Of a hand's 21.
WRIST = 0
THUMB_MCP = 2
INDEX_MCP = 5
MIDDLE_MCP = 9
RING_MCP = 13
LITTLE_MCP = 17
ARM_END_IN_HAND = [WRIST, LITTLE_MCP, INDEX_MCP, THUMB_MCP]  # the points that match `ARM_ENDS`
PALM = [WRIST, INDEX_MCP, MIDDLE_MCP, RING_MCP, LITTLE_MCP]
FINGERTIPS = [4, 8, 12, 16, 20]  # from the thumb's
HAND_PARENTS = [0 if point % 4 == 1 else point - 1 for point in range(1, 21)]  # where the bone to each point starts

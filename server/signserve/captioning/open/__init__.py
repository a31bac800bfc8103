"""Open captions: the search for any signs and spelled words, in any order."""

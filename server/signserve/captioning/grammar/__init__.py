"""Grammars: an app says which phrases it expects, and only those are searched for."""

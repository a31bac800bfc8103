"""The websocket `/stream`."""

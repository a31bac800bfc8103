"""What kills, hostile files and long runs do to a server."""

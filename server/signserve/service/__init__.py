"""What the server and the command line both do, with no HTTP in it."""

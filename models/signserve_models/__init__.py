"""The networks, as plain torch modules with no I/O."""

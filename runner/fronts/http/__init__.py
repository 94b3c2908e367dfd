"""The HTTP server: a thin front over the library."""

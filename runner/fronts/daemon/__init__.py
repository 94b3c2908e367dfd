"""Hands a command line to a runner that is already running, and keeps one running for that."""

"""Sandboxes that serve a series of shell commands.

registry  who has which, how many there may be, and what became of those that ended
session   one of them: whose turn it is, and what goes on between commands
round     its conversation with the sandbox, which is a command's with the files renewed in between
ports     the host's loopback, leading to what it listens on
"""

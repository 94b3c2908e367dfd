"""Puts the runner between an agent and its shell. `hook.py` says how, and `setup/` installs it.

The hook runs before every command. So all that `hook.py` imports at its top imports only what Python has loaded by
then: `json`, `re` or `typing` would each take half as long as its start.
"""

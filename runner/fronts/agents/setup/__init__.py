"""Puts the hook into an agent's settings, proves that it works there, and takes it out again.

`agents` says what each agent's files need, `plan` makes changes of that, and `changes` carries them out.
"""

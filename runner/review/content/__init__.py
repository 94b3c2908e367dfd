"""Hints about what a skill's files say and hold. No call, listing or search comes here.

kinds       the findings
scan        which files are read, within which bounds
invisible   characters that a person cannot see
comments    text that a rendered page leaves out
commands    downloads that are run, encoded payloads and credential paths
binary      what is not text
automatic   what an agent runs or permits by itself
"""

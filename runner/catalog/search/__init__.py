"""Finds the skills that suit a request. Nothing here runs a skill's code."""

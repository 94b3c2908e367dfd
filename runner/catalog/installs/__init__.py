"""Installed skills, from any source: a change is worked out on a draft, shown, and put in place whole."""

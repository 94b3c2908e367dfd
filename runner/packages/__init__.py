"""Locks and installs the packages that a skill needs."""

"""Carries out a Plan in a sandbox, and gives its Outcome. A sandbox's life is open, rounds, close."""

"""Asking a language model: which skill it would pick, and how it would describe one."""

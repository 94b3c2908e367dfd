"""Drafts the narrowest policy under which a skill's examples pass."""

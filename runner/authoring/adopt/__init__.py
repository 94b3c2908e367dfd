"""Drafts skill.yaml, requirements and a policy from a skill's source, by parsing alone."""

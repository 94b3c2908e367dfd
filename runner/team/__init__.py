"""A team file: the skills, policies, packages and approvals that every machine of a team is to have."""

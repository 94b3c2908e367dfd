"""The ways in. Each is thin over `runner.api`."""

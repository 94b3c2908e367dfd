"""What the caller and the audit log are told."""

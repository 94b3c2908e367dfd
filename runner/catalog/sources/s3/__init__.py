"""Releases of skills in an S3 bucket. docs/s3.md has the layout."""

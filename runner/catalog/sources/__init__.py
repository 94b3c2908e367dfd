"""Where installs come from: a commit in Git, or a bundle in S3. Either is a stranger's list of files."""

"""Skills from Git repositories: fetched without a checkout, shown, and put in place whole."""

"""The subcommands of `runner policy`."""

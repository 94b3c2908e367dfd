"""One module for each command, with `grammar` and `run`. It is loaded only when it is used."""

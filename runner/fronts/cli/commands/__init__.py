"""Each command is a pair of functions, `define_NAME` and `run_NAME`. A module is loaded only when it is used."""

"""One file for each command of `platform`. Each imports what it needs when called, so `--help` is quick."""

"""The command line. `main` declares the commands, and imports each one's module only to run it."""

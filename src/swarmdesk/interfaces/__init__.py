"""The command line, the terminal chat and the web app."""

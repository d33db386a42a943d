"""The user's files: paths, text, documents, the sandbox and undo."""

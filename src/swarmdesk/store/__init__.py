"""The database: threads, the journal, approvals and migrations."""

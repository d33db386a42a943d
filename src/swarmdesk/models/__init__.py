"""Model providers, budgets and compaction."""

"""Search, fetching, sources and citations."""

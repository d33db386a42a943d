"""Reports with numbered sources, as Markdown, HTML or Word."""

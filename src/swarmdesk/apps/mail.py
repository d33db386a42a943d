"""What the agency's mail tools call."""

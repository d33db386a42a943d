"""What the agency's code tools call."""

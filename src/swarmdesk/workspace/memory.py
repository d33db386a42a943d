"""What the agency's memory tools call."""

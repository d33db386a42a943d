"""What the agency's web tools call."""

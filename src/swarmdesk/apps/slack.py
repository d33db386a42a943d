"""What the agency's slack tools call."""

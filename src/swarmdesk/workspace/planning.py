"""What the agency's planning tools call."""

"""What the agency's people tools call."""

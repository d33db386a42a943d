"""What the agency's scheduling tools call."""

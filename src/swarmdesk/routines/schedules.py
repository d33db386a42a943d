"""What the agency's schedules tools call."""

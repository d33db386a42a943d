"""Schedules and background runs."""

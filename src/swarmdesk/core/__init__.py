"""Settings, errors, events and the other plain values that every layer shares."""

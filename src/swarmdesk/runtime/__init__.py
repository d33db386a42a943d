"""Loading an agency, running a turn and resuming one."""

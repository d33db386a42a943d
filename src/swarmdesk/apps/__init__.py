"""The Composio gateway, and the apps reached through it."""

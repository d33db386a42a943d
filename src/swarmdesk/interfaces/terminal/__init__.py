"""The terminal chat.

`chat`, `keyboard`, `prompt`, `completion`, `printed` and `state` are all that the first prompt needs.
They must not import Rich, SQLAlchemy or the framework, which load behind it.
"""

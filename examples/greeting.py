import swarmdesk


@swarmdesk.tool(
    name="greet",
    description="Write a greeting.",
    effect="read",
    category="social",
    parameters={
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "style": {"type": "string", "enum": ["casual", "formal"], "default": "casual"},
        },
        "required": ["name"],
    },
)
def greeting(name: str, style: str) -> str:
    return f"Good day, {name}." if style == "formal" else f"Hi {name}!"

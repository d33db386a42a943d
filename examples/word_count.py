from agency_swarm import function_tool


@function_tool
def count_words(text: str) -> int:
    """Count the words of a text."""
    return len(text.split())

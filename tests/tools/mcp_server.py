"""An MCP server on standard input and output that misbehaves on request, and starts at once."""

import json
import os
import sys
import time
from pathlib import Path

LOG = Path(sys.argv[1])
NAMES = ("look", "change", "die", "hang", "fail", "picture")


def log(text):
    with LOG.open("a") as file:
        print(text, file=file)


def call(name, arguments):
    log(name)
    if name == "die":
        sys.exit("Out of memory")
    if name == "hang":
        time.sleep(600)
    if name == "picture":
        return {"content": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}]}
    text = json.dumps({"pid": os.getpid(), "env": dict(os.environ), **arguments})
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


def answer(method, parameters):
    if method == "initialize":
        info = {"serverInfo": {"name": "test", "version": "1"}, "capabilities": {"tools": {}}}
        return {"protocolVersion": parameters["protocolVersion"], **info}
    if method == "tools/list":
        at = int(parameters.get("cursor", 0))
        tool = {
            "name": NAMES[at],
            "description": f"{NAMES[at]} at the aquarium",
            "inputSchema": {"type": "object", "properties": {"n": {"type": "integer"}}},
            "annotations": {"readOnlyHint": NAMES[at] == "look"},
        }
        return {"tools": [tool], **({"nextCursor": str(at + 1)} if NAMES[at + 1 :] else {})}
    return call(parameters["name"], parameters["arguments"]) if method == "tools/call" else {}


log("started")
if "--banner" in sys.argv:
    print("A banner, which is not JSON", flush=True)
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        result = answer(request["method"], request.get("params") or {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)

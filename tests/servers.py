"""Small servers on loopback, for a test that needs a far end of its own."""

from swarmdesk.testing.server import HttpReply, LoopbackServer


class Answering(LoopbackServer):
    """Answers every request with one reply, or with what a function makes of the request."""

    def __init__(self, reply):
        self._reply = reply
        super().__init__()

    def handle(self, request):
        return self._reply(request) if callable(self._reply) else self._reply


class Service(LoopbackServer):
    """Records each request. It answers from `replies`, and then with the request's headers."""

    def __init__(self):
        self.requests, self.replies = [], []
        super().__init__()

    def handle(self, request):
        self.requests.append(request)
        return self.replies.pop(0) if self.replies else HttpReply(dict(request.headers))

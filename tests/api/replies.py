"""Reading replies that came over HTTP."""

import json


def refusal(reply):
    """The status and the reason, which the body and a header must agree on."""
    assert reply.json()["reason"] == reply.headers["faceward-reason"]
    return reply.status_code, reply.json()["reason"]


def server_sent(reply):
    """Each block of an event stream as a dict of its fields, with `data` parsed."""
    fields = {}
    for line in reply.iter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = json.loads(value) if name == "data" else value
        else:
            yield fields
            fields = {}

"""Schemathesis sends what the OpenAPI document allows, and what it forbids."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from faceward.api.http import events
from tools.stress.rig import Site
from tools.testbed.web import RPC, web_client

EXAMPLES = 3
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)
# Made-up names would seldom get a request past its first check.
KNOWN = {"collection": "vectors", "personId": "p1", "pageToken": "", "etag": ""}
HARMFUL = (RPC + "DeleteCollection", RPC + "DeletePerson", RPC + "RenamePerson")


@pytest.mark.full
def test_no_generated_request_fails_the_server_or_gets_an_undescribed_reply(tmp_path):
    with Site(tmp_path) as site:
        server = site.start(http="127.0.0.1:0", staleness_seconds=120)
        site.crowd(server)
        document = site.enter_context(web_client(server)).get("/openapi.json").json()
        del document["paths"][events.PATH]  # It never ends.
        schema = schemathesis.openapi.from_dict(document)
        operations = [each.ok() for each in schema.get_all_operations()]
        statuses = set()
        for operation in sorted(operations, key=lambda each: each.path in HARMFUL):
            for mode in GenerationMode:
                statuses |= exercise(server, operation, mode)
        assert {200, 400, 404} <= statuses
        assert not site.log("internal error")


def exercise(server, operation, mode):
    statuses = set()
    if mode is GenerationMode.NEGATIVE and not operation.body:
        return statuses

    @seed(1)
    @settings(
        max_examples=EXAMPLES,
        phases=[Phase.generate],
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode), st.integers(0, 3))
    def send(case, chance):
        if isinstance(case.body, dict) and operation.path.startswith(RPC) and chance < 3:
            name = operation.path.removeprefix(RPC) + "Request"
            fields = operation.schema.raw_schema["components"]["schemas"][name]["properties"]
            case.body |= {field: KNOWN[field] for field in KNOWN.keys() & fields.keys()}
        reply = case.call(
            base_url=f"http://{server.http}",
            headers={"Authorization": f"Bearer {server.admin_key}"},
            allow_redirects=False,
            timeout=120,
        )
        statuses.add(reply.status_code)
        case.validate_response(reply, checks=[getattr(checks, name) for name in CHECKS])

    send()
    return statuses

"""A second attempt after an outage."""

import pytest

from tests.support.actions import with_action
from tests.support.lab import code


@pytest.mark.parametrize(("keys", "attempts"), [({"retry": True}, 2), ({}, 1), ({"retry": True, "effect": "write"}, 1)])
def test_one_retry_where_it_is_safe(desk, keys, attempts):
    body = "ctx.progress('ran'); return {'status': 'error', 'data': {'code': params['code']}}"
    name, lines = with_action(desk, body, **keys), []
    for failure in ("service_unavailable", "not_found"):
        assert code(desk.runner.run(name, {"code": failure}, progress=lines.append)) == failure
    assert lines == ["ran"] * (attempts + 1)

import shutil
from pathlib import Path

import pytest

from runner import Caller
from tests.support.lab import code, ok

SKILL = Path(__file__).parents[2] / "skills" / "orders"
SAMPLE = (SKILL / "orders.csv").read_text()


@pytest.fixture
def call(desk):
    desk.configure("approval: high-risk")
    shutil.copy(SKILL / "orders.csv", desk.workspace)

    def run(action, user=None, roles=(), confirm=None, **params):
        return desk.runner.run(SKILL, params, action=action, caller=Caller(user, roles), confirm=confirm)

    return run


def test_the_summary_is_of_the_latest_day_by_default(call):
    assert ok(call("summary")) == {
        "date": "2025-03-03",
        "orders": 3,
        "revenue": "127.34",
        "by_status": {"paid": 1, "pending": 2},
    }
    assert ok(call("summary", date="2020-01-01"))["revenue"] == "0.00"


def test_a_caller_sees_only_their_own_orders(call):
    assert [order["order_id"] for order in ok(call("status", "u1"))["orders"]] == ["A-1007", "A-1004", "A-1001"]
    others, absent = (call("status", "u1", order_id=order_id).data for order_id in ("A-1002", "A-9999"))
    assert others["code"] == "not_found" and others["error"] == absent["error"].replace("9999", "1002")
    assert ok(call("status", "u1", ["support"], order_id="A-1002"))["orders"][0]["user_id"] == "u2"


def test_only_a_confirmed_cancel_of_ones_own_open_order_changes_the_file(call, desk):
    def cancel(user, order_id):
        return call("cancel", user, confirm=lambda _: True, order_id=order_id)

    assert code(call("cancel", "u1", order_id="A-1007")) == "confirmation_required"
    refused = [cancel("u2", "A-1007"), cancel("u1", "A-1004"), cancel(None, "A-1007")]
    assert list(map(code, refused)) == ["not_found", "invalid_params", "skill_error"]
    assert (desk.workspace / "orders.csv").read_text() == SAMPLE
    ok(cancel("u1", "A-1007"))
    assert (desk.workspace / "orders.csv").read_text() == SAMPLE.replace("pending,42.35", "cancelled,42.35")


def test_a_damaged_or_missing_file_is_named(call, desk):
    desk.write("orders.csv", SAMPLE.replace("120.00", "lots"))
    assert "line 3: amount" in call("summary").data["error"]
    (desk.workspace / "orders.csv").unlink()
    assert "no orders.csv" in call("summary").data["error"]

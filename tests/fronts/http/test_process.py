import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.lab import eventually
from tests.support.serving import TOKENS, by_command, configure


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ("{}", "needs tokens"),
        ("{tokens: [{env: NOT_SET_ANYWHERE, user: a}]}", "$NOT_SET_ANYWHERE is not set"),
        ("{tokens: [{user: a}]}", "either `env` or `sha256`"),
        ("{tokens: [{sha256: secret, user: a}]}", "64 hexadecimal digits"),
        ("{hosts: ['*']}", "wildcard"),
    ],
)
def test_tcp_needs_sound_tokens(desk, server, cause):
    desk.configure(f"server: {server}")
    done = desk.cli("serve", "--port", 0)
    assert done.returncode == 1 and cause in done.stderr


def test_the_socket_is_private_and_has_one_server(desk):
    with tempfile.TemporaryDirectory() as home, by_command(desk, real=True, RUNNER_HOME=home) as server:
        path = Path(server.address.removeprefix("unix:"))
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert server.call(desk.function("return 1"), None).json()["data"] == 1
        assert "Another server" in desk.cli("serve", "--socket", path).stderr
        server.process.terminate()
        assert server.process.wait() == 0 and not path.exists()


def test_sigterm_lets_calls_finish_and_then_cancels(desk):
    tokens = [{"env": "ANNS_TOKEN", "user": "ann"}]
    configure(desk, {"drain": "10s", "tokens": tokens})
    short, long = desk.function("time.sleep(2); return 1"), desk.function("time.sleep(60)")
    with by_command(desk, "--port", 0, ANNS_TOKEN=TOKENS["ann"]) as server, ThreadPoolExecutor() as pool:

        def opened(name):
            """Of two calls with one request_id, one is refused once the other is under way."""
            both = [pool.submit(server.call, name, request_id=name) for _ in range(2)]
            both.remove(eventually(lambda: next((each for each in both if each.done()), None)))
            return both[0]

        cut_off, finishing = opened(long), opened(short)
        server.process.terminate()
        eventually(lambda: server.get("/v1/health").json()["status"] == "draining")
        assert server.call(short).status_code == 503
        assert finishing.result().json()["data"] == 1
        assert cut_off.result().json()["data"]["code"] == "cancelled"
        assert server.process.wait() == 0

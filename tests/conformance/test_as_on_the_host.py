"""What programs expect of any machine: terminals, the person's time and the person's fonts."""

import os

from tests.support.lab import ok
from tests.support.marks import not_in_pods


@not_in_pods
def test_a_skill_has_pseudo_terminals_of_its_own_and_none_of_the_hosts(lab):
    body = """
        import pty
        before = os.listdir('/dev/pts'), bool(fails(open, '/dev/tty'))
        pid, terminal = pty.fork()
        if pid == 0:
            os.execvp('sh', ['sh', '-c', 'tty > /dev/tty; read line'])
        return [*before, os.read(terminal, 100).decode().strip()]
    """
    hosts = os.openpty()
    try:
        assert ok(lab.run(body)) == [["ptmx"], True, "/dev/pts/0"]
    finally:
        for end in hosts:
            os.close(end)

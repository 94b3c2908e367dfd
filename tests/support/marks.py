"""Where a conformance test need not run. One with no mark runs on every engine and with every start."""

import pytest

natively = pytest.mark.only_on("native")
"""The same code decides it on every engine, and no guard depends on the engine's part in it."""

not_in_pods = pytest.mark.only_on("native", "docker")
"""A pod has the same image and the same guest as a container, and takes several times as long to start."""

cold_only = pytest.mark.starts("cold")
"""No spare would serve its calls."""

not_reused = pytest.mark.starts("cold", "warm")
"""A sandbox that has a mount in its workspace serves no second call."""

MOUNTED = [not_in_pods, not_reused]
"""For a large folder that is read. A pod gets a copy, as of a small one."""
OVERLAID = [natively, not_reused]
"""For a large folder that is written. A container gets a copy too."""


def on_the_host(test):
    """It is decided before any engine is asked."""
    return natively(cold_only(test))


def case(mark, *values, id=None):
    return pytest.param(*values, marks=mark, id=id)

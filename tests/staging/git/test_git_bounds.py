"""What a skill leaves in a Git folder takes the host time in proportion to its size."""

import time
from contextlib import closing

import pytest

from runner.base.failure import Failure
from runner.policy.grant import Access, Grant
from runner.policy.model import Policy
from runner.policy.sensitive import Sensitive
from runner.staging.changes import Change, ChangeSet
from runner.staging.git.advice import advice_for
from runner.staging.git.index import BadIndex, Entry, Index, parse, written
from runner.staging.git.vetting import vet


@pytest.mark.parametrize("depth", [1000, 5000])
def test_an_index_cannot_unfold_into_long_names(depth):
    entries = [Entry(b"a/" * depth + b"%d" % number, bytes(40), bytes(20), 0, 0) for number in range(100)]
    with pytest.raises(BadIndex, match="too long"):
        parse(written(Index("sha1", entries, is_compressed=True))[0], "sha1", None)


def test_many_new_repositories_are_vetted_quickly(tmp_path):
    top = str(tmp_path)
    grant = Grant(top, [Access(top, "folder", True, top)], Sensitive(top, (), (), ()))
    with closing(ChangeSet(tmp_path, 2**40)) as changes:
        for number in range(5000):
            changes.add(Change(f"{top}/{number}.git/HEAD", "file", None))
        began = time.process_time()
        assert len(vet(changes, grant, ())) == 5000 and time.process_time() - began < 15


def test_a_long_line_of_output_is_searched_quickly(tmp_path):
    top, began = str(tmp_path), time.process_time()
    failure = Failure("skill_error", "It failed.", "", details={"stdout": "a.git " * 100_000})
    assert advice_for(failure, Policy(), Grant(top, [], Sensitive(top, (), (), ())), True) is None
    assert time.process_time() - began < 15

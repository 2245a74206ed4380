import os
import time

import pytest

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.processes import ChildDied, ChildProcess


def test_a_child_answers_calls_whatever_it_prints_and_passes_errors_on():
    with ChildProcess() as child:
        assert child.call("os:write", 1, b"a decoder's chatter") == 19
        with pytest.raises(CimtError, match="newer") as raised:
            child.call("CIMTAnalysisLib.records:check_format_version", 2, 1, "It", "cohort")
        assert raised.value.code == "cohort"
        assert child.call("os:getpid") != os.getpid()


@pytest.mark.parametrize(("function", "timeout_s"), [("os:_exit", 60), ("time:sleep", 0.2)])
def test_a_crash_is_told_from_a_hang(function, timeout_s):
    with ChildProcess() as child, pytest.raises(ChildDied) as raised:
        child.call(function, 100, timeout_s=timeout_s)
    assert raised.value.timed_out == (function == "time:sleep")


def test_a_started_call_learns_that_it_is_cancelled():
    with ChildProcess() as child:
        child.start("CIMTAnalysisLib.processes:cancelled.wait", 60)
        assert child.running
        child.cancel()
        while child.running:
            time.sleep(0.01)
        assert child.answer() is True

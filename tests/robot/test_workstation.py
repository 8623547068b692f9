import stat
import subprocess
import sys
import threading

import pytest

from rlsearch_hosts.ur5.workstation import pause
from rlsearch_hosts.ur5.workstation.errors import NotReady
from rlsearch_hosts.ur5.workstation.queue import Claim, Ticket, claims, hold_arm
from tests.robot.rig import until


def test_turns_go_in_the_order_asked_and_wait_out_a_pause():
    order, heard, threads = [], set(), []

    def take_turn(name):
        with Ticket(Claim(name)) as ticket:
            ticket.wait(heard.add)
            ticket.grant()
            with hold_arm(heard.add):
                order.append(name)

    pause.latch("a test says so")
    for i, name in enumerate("abcde", start=1):
        threads.append(threading.Thread(target=take_turn, args=(name,)))
        threads[-1].start()
        until(lambda i=i: len(claims()) == i)
    assert [claim.run for claim in claims().values()] == list("abcde")
    assert "a test says so" in until(lambda: heard.copy()).pop()
    assert not order
    pause.resume()
    for thread in threads:
        thread.join()
    assert order == list("abcde")
    assert not claims()


def test_a_dead_owners_ticket_lapses():
    code = "from rlsearch_hosts.ur5.workstation.queue import *; t = Ticket(Claim('x')).__enter__(); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE) as owner:
        until(claims)
        owner.kill()
    assert not claims()


def test_a_second_environment_is_refused_instead_of_waiting_for_ever():
    with hold_arm(print), pytest.raises(NotReady, match="Close it first"), hold_arm(print):
        pass


def test_every_user_can_lock_and_resume(workstation):
    with hold_arm(print):
        pause.latch("why")
        modes = {stat.S_IMODE(path.stat().st_mode) for path in workstation.iterdir()}
    assert modes == {0o666}
    assert stat.S_IMODE(workstation.stat().st_mode) == 0o777


@pytest.mark.parametrize("name", ["paused", "moving"])
@pytest.mark.parametrize("content", [b"", b"\xff\xfe"])
def test_a_damaged_file_still_pauses(workstation, name, content):
    workstation.mkdir()
    (workstation / name).write_bytes(content)
    assert pause.reason()

"""Which shuffles the general mode may leave to the hardware. Each is known by the lane that it reads."""

import pytest

from pobi.ir.ops import Op
from pobi.ir.parser import parse_program
from pobi.ir.passes import mark_polling, normalize_loops
from pobi.targets.gpu import gathered

POLL = """
      jump poll
    poll:
      %flag: i32 = load.global.relaxed {address}
      %is_set = ne %flag, 0
      branch %is_set, polled, poll
    polled:"""
POLL_APART, POLL_TOGETHER = POLL.format(address="%own"), POLL.format(address="%out")


def shuffle(lane):
    return f"\n%s{lane} = shuffle -1, %thread, {lane}\n"


def only_if(condition, body):
    return f"\n%taken = {condition}\nbranch %taken, inside, joined\ninside:\n{body}\njump joined\njoined:\n"


BARRIER = "\nbarrier\n"
LOAD_COUNT = "\n%count: i32 = load.global %out\n"
CASES = {
    "polling parts lanes until a barrier": (
        shuffle(1) + POLL_APART + shuffle(2) + shuffle(3) + BARRIER + shuffle(4),
        {1, 4},
    ),
    "lanes that poll one word stay together": (shuffle(1) + POLL_TOGETHER + shuffle(2), {1, 2}),
    "a shuffle under a divergent branch parts them": (
        shuffle(1) + only_if("ult %thread, 5", shuffle(2)) + shuffle(3),
        {1},
    ),
    "one under a branch on the warp does not": (only_if("ult %thread, 32", shuffle(1)) + shuffle(2), {1, 2}),
    "after a divergent barrier they may be at different ones": (
        only_if("ult %thread, 5", BARRIER) + BARRIER + shuffle(1),
        set(),
    ),
    "lanes that are apart may load different values": (
        POLL_APART + LOAD_COUNT + BARRIER + only_if("ult %count, 5", shuffle(1)),
        set(),
    ),
    "lanes that have met again load the same": (
        POLL_APART + BARRIER + LOAD_COUNT + only_if("ult %count, 5", shuffle(1)),
        {1},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_shuffles_that_stay(name):
    body, expected = CASES[name]
    text = f"""
    kernel @k(u64) {{
      %out: i64 = load.param 0
      %thread = special.thread
      %offset: i64 = zext %thread
      %own = add %out, %offset
      {body}
      store.global %own, %thread
      exit
    }}"""
    kernel = parse_program(text).kernel
    mark_polling.run(kernel)
    normalize_loops.run(kernel)
    found = gathered.find(kernel, may_stay=lambda _: True)
    assert {wait.args[2].bits for wait in found if wait.op is Op.SHUFFLE} == expected

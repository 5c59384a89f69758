"""A sample of the instruction tests for `make test`. Under --full, all of them run on the emulator."""

import pytest

from tests.ptx import test_barriers, test_control, test_floats, test_memory, test_warps
from tests.ptx.harness import Device
from tests.support import amd

SAMPLE = [
    test_barriers.test_groups_of_warps_count_their_own_votes_beside_the_blocks_barrier,
    test_barriers.test_lanes_reach_a_named_barrier_from_both_sides_of_a_branch,
    test_control.test_recursion,
    test_control.test_printf,
    test_control.test_a_failed_assertion_names_its_thread,
    test_control.test_malloc_and_free,
    test_floats.test_approximate_division_by_a_huge_number,
    test_memory.test_one_generic_pointer_reaches_a_different_space_in_each_lane,
    test_memory.test_dynamic_shared_arrays_overlap_each_other_and_not_static_ones,
    test_memory.test_contended_reductions_of_every_kind,
    test_warps.test_matches,
    test_warps.test_a_sleeping_lane_lets_another_run,
    test_warps.test_launch_shape_registers,
    test_warps.test_clocks_never_go_back,
]


@pytest.mark.parametrize("engine", [amd.run, amd.run_wave64], ids=["wave32", "wave64"])
@pytest.mark.parametrize("test", SAMPLE, ids=lambda test: test.__name__)
@pytest.mark.sampled(2)
def test_sample(test, engine):
    test(Device(engine))

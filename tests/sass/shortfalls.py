"""The instruction tests that fail on lifted machine code: patterns for their names, and causes."""

import re

import pytest

# The machine code is lifted faithfully, and does not do what the PTX manual says.
NOT_AS_THE_MANUAL_SAYS = {
    r"test_scalar_(operations|comparisons)": "ptxas saturates and merges video results its own way",
    r"test_multiply_add\[sass-(|\.po|-a|-b|-c|-a-b|-a-b-c)\]": "ptxas shifts vmad's sum with other signs",
    r"test_shift_counts_clamp_at_the_width\[sass-16": "ptxas cuts a constant count to 16 bits",
    r"test_(extract|insert)ing_a_field\[sass-[us]?64": "ptxas does not cut a field's length to 8 bits",
    r"test_finding_the_nth_set_bit": "ptxas's fns overflows at the least offset",
    r"test_vectors_in_register_parameters": "ptxas reads a register that it never wrote",
    r"test_too_much_overflows_the_stack": "ptxas drops an allocation that is not used",
    r"test_faults\[sass-body2": "machine code does not check a callee's type",
}
NOT_LIFTED = {
    r"test_faults\[sass-body3": "a call to nowhere is a plain trap",
    r"test_halves_and_the_residency_predicate|test_queries|test_reductions\[sass-p": "see docs/sass.md",
}
ENDLESS = {
    r"test_inner_scopes_shadow": "ptxas takes another label of that name, and makes an endless loop",
    r"test_lanes_that_spin_are_waited_for": "ptxas moves the awaited store past a meeting of the whole warp",
}


def mark_if_known(request):
    for pattern, reason in (NOT_AS_THE_MANUAL_SAYS | NOT_LIFTED | ENDLESS).items():
        if re.match(pattern, request.node.name):
            if pattern in ENDLESS:
                pytest.xfail(reason)
            request.applymarker(pytest.mark.xfail(reason=reason, strict=True))

"""Every instruction form that real programs hold is translated. The other tests check the results."""

import itertools

import pytest

from pobi.ir.verifier import verify
from pobi.ptx import PtxModule
from tests.ptx import demand
from tests.ptx.harness import kernel
from tests.support.programs import require_nvcc, run

FAMILIES = {
    name: list(forms) for name, forms in itertools.groupby(demand.FORMS, lambda form: form.split(".")[0])
}


def module_of(forms):
    return kernel("\n".join([demand.PRELUDE, *map(demand.statement, forms)]), demand.DECLARATIONS)


@pytest.mark.parametrize("name", FAMILIES)
def test_each_form_translates(name):
    verify(PtxModule([module_of(FAMILIES[name])]).translate("k"))


@pytest.mark.full
def test_nvidias_assembler_accepts_the_operands(tmp_path):
    # It takes `argument` only around a call.
    forms = [form for form in demand.FORMS if ".param" not in form]
    path = tmp_path / "forms.ptx"
    path.write_text(module_of(forms).replace("sm_90", "sm_120"))
    result = run(require_nvcc(), "-cubin", "-arch=sm_120", path, "-o", tmp_path / "forms.cubin")
    assert result.returncode == 0, result.stderr

"""Writes PTX like that of a large template library: thousands of kernels, long names, many parameters."""

import random

SMALL_KERNEL = "store_one"

_HEAD = "//\n// Generated\n//\n\n.version 8.0\n.target sm_80\n.address_size 64\n\n"
_SMALL = f"""
.visible .entry {SMALL_KERNEL}(.param .u64 out) {{
	.reg .b64 %rd<1>;
	ld.param.u64 %rd0, [out];
	st.global.u32 [%rd0], 1;
	ret;
}}
"""
_FORMALS = (".u64 {}", ".u64 {}", ".u32 {}", ".u32 {}", ".f32 {}", ".align 8 .b8 {}[48]")
_KERNELS_PER_TABLE = 10


def large_module(size: int) -> str:
    """About `size` bytes, with a kernel for each 8 KB, and SMALL_KERNEL at the end."""
    chance = random.Random(0)
    parts = [_HEAD]
    while size > 0:
        number = len(parts)
        table = _table(number, chance) if number % _KERNELS_PER_TABLE == 0 else ""
        parts.append(table + _kernel(number, chance))
        size -= len(parts[-1])
    return "".join([*parts, _SMALL])


def _table(number: int, chance: random.Random) -> str:
    values = ", ".join(str(chance.randrange(256)) for _ in range(256))
    return f".global .align 4 .b8 table{number}[256] = {{{values}}};\n"


def _kernel(number: int, chance: random.Random) -> str:
    arguments = "".join(f"Li{chance.randrange(512)}E" for _ in range(chance.randint(4, 24)))
    name = f"_ZN7library6native18elementwise_kernelILi{number}E{arguments}EEvPKfPfii"
    formals = [_FORMALS[0], *chance.choices(_FORMALS, k=chance.randint(4, 28))]
    parameters = [
        f"\t.param {formal.format(f'{name}_param_{index}')}" for index, formal in enumerate(formals)
    ]
    steps = chance.randint(6, 40)
    lines = [
        f"\t// .globl\t{name}",
        f".visible .entry {name}(",
        ",\n".join(parameters),
        ")\n.maxntid 256, 1, 1\n{",
        f"\t.reg .pred %p<{steps}>;\n\t.reg .b16 %rs<{steps}>;",
        f"\t.reg .f32 %f<{steps + 1}>;\n\t.reg .b64 %rd<1>;",
        f"\tld.param.u64 %rd0, [{name}_param_0];",
        *(_step(number, step) for step in range(steps)),
        "\tret;\n}\n\n",
    ]
    return "\n".join(lines)


def _step(number: int, step: int) -> str:
    label = f"$L__BB{number}_{step}"
    return f"""\tld.global.f32 %f{step + 1}, [%rd0+{4 * step}];
	setp.lt.f32 %p{step}, %f{step + 1}, 0f3F800000;
	@%p{step} bra {label};
	// begin inline asm
	{{ cvt.rn.f16.f32 %rs{step}, %f{step + 1}; }}
	// end inline asm
	st.global.u16 [%rd0+{2 * step}], %rs{step};
{label}:"""

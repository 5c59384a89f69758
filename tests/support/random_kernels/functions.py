"""The kernel, the device functions that it calls, and the values that each starts with."""

from dataclasses import replace

from tests.support.random_kernels import arithmetic, control
from tests.support.random_kernels.arithmetic import any_kind, condition, operand
from tests.support.random_kernels.writer import WHOLE_WARP, Context, Kind, Value, Writer

KERNEL_NAME = "random_kernel"

# The kernel's parameters, which it hands on to every function.
_ENVIRONMENT = {"input": "u64", "output": "u64", "far": "u64", "small": "u32", "any": "u32", "count": "u32"}
_KERNEL_PARAMETERS = _ENVIRONMENT | {"real": "f32"}
_FUNCTION_PARAMETERS = _ENVIRONMENT | {"argument": "u32", "levels": "u32"}


def write_kernel(module, statement_count):
    module.statements_left = statement_count
    module.region(4 * module.thread_count, "the checksums")
    w = _start(module, KERNEL_NAME, _KERNEL_PARAMETERS, Context())
    if w.has("floats"):
        w.keep(w["real"])
    w.keep(w.op("u32", "ld.global.u32", f"[{_own_input_word(w)}]", kind=Kind.VARYING))
    arithmetic.declare(w)
    while module.statements_left > 0:
        control.statement(w)
    control.observe_unused(w)
    control.store_checksum(w)
    w.emit("ret")
    kernel = w.text(f".visible .entry {KERNEL_NAME}({_parameter_list(KERNEL_NAME, _KERNEL_PARAMETERS)})")
    return "\n\n".join([".version 8.0\n.target sm_80\n.address_size 64", *module.declarations, kernel]) + "\n"


def _own_input_word(w):
    return w.op("u64", "add.u64", w["input"], w.op("u64", "mul.wide.u32", w["id"], 4))


def _parameter_list(function, parameters):
    return ", ".join(f".param .{type} {function}_{name}" for name, type in parameters.items())


def _start(module, function, parameters, context):
    w = Writer(module, is_kernel=function == KERNEL_NAME, call=_call)
    with w.at_start():
        for name, type in parameters.items():
            w.named[name] = w.op(type, f"ld.param.{type}", f"[{function}_{name}]")
        w["small"].bound = module.small + 1
        w.values += [w["small"], w["any"]]
        w.named["thread"], block_size = _linear_index(w, "%tid", "%ntid", module.block, Kind.AFFINE)
        w.named["block"], grid_size = _linear_index(w, "%ctaid", "%nctaid", module.grid, Kind.UNIFORM)
        w.named["id"] = w.keep(
            w.op("u32", "mad.lo.u32", w["block"], block_size, w["thread"], bound=module.thread_count)
        )
        w.named["stride"] = w.op("u32", "mul.lo.u32", block_size, grid_size)
        w.named["lane"] = w.keep(w.op("u32", "mov.u32", "%laneid", kind=Kind.AFFINE, bound=32))
        w.named["checksum"] = w.op("u32", "mov.u32", 1, kind=Kind.VARYING)
    for value in w.values:
        value.used = True
    w.context = replace(context, slot=w["id"])
    return w


def _linear_index(w, position, extent, shape, kind):
    """The number of a thread in its block or of a block in the grid, and how many there are."""
    index = w.keep(w.op("u32", "mov.u32", f"{position}.x", kind=kind, bound=shape[0]))
    size, bound = w.op("u32", "mov.u32", f"{extent}.x"), shape[0]
    for axis, length in zip("yz", shape[1:], strict=True):
        if length > 1:
            bound *= length
            coordinate = w.keep(w.op("u32", "mov.u32", f"{position}.{axis}", kind=kind, bound=length))
            index = w.keep(w.op("u32", "mad.lo.u32", coordinate, size, index, bound=bound))
            size = w.op("u32", "mul.lo.u32", size, w.op("u32", "mov.u32", f"{extent}.{axis}"))
    return index, size


def _call(w):
    argument = operand(w, "u32", any_kind(w))
    levels = w.op("u32", "and.b32", operand(w, "u32", any_kind(w)), 3)
    context = w.context
    # A mask in one of the caller's registers means nothing in the callee.
    members = WHOLE_WARP if context.members == WHOLE_WARP else None
    context = replace(context, members=members, targets=(), depth=context.depth + 1)
    apart = replace(context, divergence=context.divergence + 1, members=None)
    if w.has("recursion"):
        callee = _write_function(w.module, replace(apart, loops=2), Kind.VARYING, recursive=True)
    elif w.maybe(0.3):
        names = [_write_function(w.module, apart, argument.kind) for _ in range(2)]
        addresses = [w.op("u64", "mov.u64", name) for name in names]
        callee = arithmetic.select(w, *addresses, condition(w, any_kind(w)))
    else:
        callee = _write_function(w.module, context, argument.kind)
    for _ in range(w.choose(1, 1, 2)):
        argument.used = True
        w.keep(_write_call(w, callee, argument, levels))


def _write_call(w, callee, argument, levels):
    values = w.named | {"argument": argument, "levels": levels}
    w.lines.append("  {")
    for name, type in _FUNCTION_PARAMETERS.items():
        w.lines.append(f"  .param .{type} pass_{name};")
        w.emit(f"st.param.{type}", f"[pass_{name}]", values[name])
    w.lines.append("  .param .u32 returned;")
    operands = ["(returned)", callee, f"({', '.join(f'pass_{name}' for name in _FUNCTION_PARAMETERS)})"]
    if isinstance(callee, Value):
        operands.append(w.module.name("prototype"))
        types = ", ".join(f".param .{type} _" for type in _FUNCTION_PARAMETERS.values())
        w.lines.append(f"  {operands[-1]}: .callprototype (.param .u32 _) _ ({types});")
    w.emit("call", *operands)
    result = w.op("u32", "ld.param.u32", "[returned]", kind=Kind.VARYING)
    w.lines.append("  }")
    return result


def _write_function(module, context, argument_kind, recursive=False):
    name = module.name("function")
    w = _start(module, name, _FUNCTION_PARAMETERS, context)
    w.keep(w["argument"]).kind = argument_kind
    control.statements(w)
    if recursive:
        done = w.label()
        w.emit("bra", done, guard=w.op("pred", "setp.eq.u32", w["levels"], 0))
        arithmetic.observe(w, _write_call(w, name, operand(w, "u32"), w.op("u32", "sub.u32", w["levels"], 1)))
        w.place(done)
        control.statement(w)
    control.observe_unused(w)
    w.emit("st.param.u32", f"[{name}_result]", w["checksum"])
    w.emit("ret")
    header = f".func (.param .u32 {name}_result) {name}({_parameter_list(name, _FUNCTION_PARAMETERS)})"
    module.declarations.append(w.text(header))
    return name

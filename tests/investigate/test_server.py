"""`pobi mcp`, through the SDK's own client."""

import contextlib
import json
import os
import re
import shutil

import anyio.from_thread
import mcp
import pytest

from pobi.investigate.paging import PAGE_SIZE
from tests.support.programs import POBI, run_on_pobi

REPLACEMENT = """
__global__ void mine(const float* in, float* out, float slope, int count) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count && i / blockDim.x < gridDim.x; i += 1 << 30) {
    out[i] = in[i] * (in[i] < 0 ? SLOPE : 1);
  }
}"""


class RefusalError(Exception):
    pass


@contextlib.contextmanager
def server(root, *flags):
    """Gives a function that calls a tool."""
    words = [*POBI[1:], "mcp", "--root", str(root), *flags]
    parameters = mcp.StdioServerParameters(command=POBI[0], args=words, env=dict(os.environ))
    with (
        anyio.from_thread.start_blocking_portal() as portal,
        portal.wrap_async_context_manager(mcp.Client(parameters)) as client,
    ):

        def ask(tool, **arguments):
            result = portal.call(client.call_tool, tool, arguments)
            if result.is_error:
                raise RefusalError(result.content[0].text)
            reply = result.structured_content
            assert isinstance(reply["unknowns"], list)
            for finding in reply["findings"]:
                assert finding["evidence"]
                assert all(each["tool"] and each["location"] for each in finding["evidence"])
                assert {each["basis"] for each in finding["evidence"]} <= {"observed", "derived", "inferred"}
            return reply

        yield ask


def statements(reply, topic=None):
    return [finding["statement"] for finding in reply["findings"] if topic in (None, finding["topic"])]


@pytest.mark.full
def test_from_an_unknown_binary_to_a_verified_replacement_and_on_after_a_restart(binary):
    with server(binary.parent, "--allow-run") as ask:
        opened = ask("open_investigation", file="app")
        case = {"investigation": opened["investigation"]}
        name = re.match(r"Kernel (\w+)", min(statements(opened, "kernel")))[1]
        inspected = ask("inspect_kernel", **case, kernel=name)
        assert "It writes parameter 1: contiguous, 4 bytes a thread." in statements(inspected)
        assert "main" in " ".join(statements(ask("find_launch_sites", **case, kernel=name)))
        recorded = ask("record", **case, arguments=["300"])
        assert recorded["text"].startswith("sum ") and "<<<3, 128>>>" in statements(recorded, "launch")[0]
        assert "parameter 2 = 0.125" in statements(ask("launch_arguments", **case, kernel=name))[0]
        decompiled = ask("decompile", **case, kernel=name)
        assert statements(ask("verify", **case, source=decompiled["text"]), "verified")
        guess = ask("verify", **case, kernel=name, source=REPLACEMENT.replace("SLOPE", "0.125f"))
        assert "parameter 2 as" in statements(guess, "rejected")[0]
        ask("add_note", **case, statement="The slope is an argument.", steps=[guess["step"]])

    with server(binary.parent) as ask:
        [listed] = statements(ask("list_investigations"))
        assert listed.startswith(case["investigation"])
        assert "The slope is an argument." in statements(ask("history", **case), "note")[0]
        assert ask("read_step", **case, step=decompiled["step"]) == decompiled
        assert ask("open_investigation", file=str(binary)) == opened
        mended = ask("verify", **case, kernel=name, source=REPLACEMENT.replace("SLOPE", "slope"))
        assert statements(mended, "verified")
        assert "in[i] < 0 ? slope : 1" in ask("report", **case)["text"]


def test_files_outside_the_roots_are_refused_and_nothing_runs_without_the_flag(binary, tmp_path):
    outside = shutil.copy(binary, tmp_path / "outside")
    (binary.parent / "link").symlink_to(outside)
    run_on_pobi(binary, flags=("--trace", binary.parent / "trace"))
    with server(binary.parent) as ask:
        case = {"investigation": ask("open_investigation", file="app")["investigation"]}
        for name in ("../outside", str(outside), "link", "a\0b"):
            with pytest.raises(RefusalError, match="outside the roots"):
                ask("open_investigation", file=name)
        with pytest.raises(RefusalError, match="no investigation"):
            ask("history", investigation=f"../store/{case['investigation']}")
        for tool in ("record", "replay"):
            with pytest.raises(RefusalError, match="--allow-run"):
                ask(tool, **case)
        ask("attach_trace", **case, folder="trace")
        assert ask("list_calls", **case, containing="Managed")["text"].count("\n") == 3
        with pytest.raises(RefusalError, match="outside the roots"):
            ask("verify", **case, file="../mine.cu")
        [data] = binary.parent.glob("trace/*/data")
        data.symlink_to(data.rename(tmp_path / "data"))
        with pytest.raises(RefusalError, match="outside the roots"):
            ask("list_calls", **case)
        binary.write_bytes(binary.read_bytes() + b"\0")
        with pytest.raises(RefusalError, match="has changed"):
            ask("decompile", **case, kernel="total")
    (tmp_path / "other").mkdir()
    with server(tmp_path / "other") as ask:
        assert not ask("list_investigations")["findings"]
        with pytest.raises(RefusalError, match="outside the roots"):
            ask("read_step", **case, step=1)


def test_long_answers_come_in_pages(binary):
    kernels = "".join(f".entry kernel_{number}() {{ ret; }}\n" for number in range(400))
    (binary.parent / "many.ptx").write_text(f".version 8.0\n.target sm_80\n.address_size 64\n{kernels}")
    with server(binary.parent) as ask:
        first = ask("open_investigation", file="many.ptx")
        place = {"investigation": first["investigation"], "step": first["step"]}
        pages = [ask("read_step", **place, page=number + 1) for number in range(first["pages"])]
        with pytest.raises(RefusalError, match="no page"):
            ask("read_step", **place, page=len(pages) + 1)
    assert len(pages) > 2 and all(len(json.dumps(page)) < 1.2 * PAGE_SIZE for page in pages)
    listed = [statement for page in pages for statement in statements(page, "kernel")]
    assert listed == [f"Kernel kernel_{number}." for number in range(400)]

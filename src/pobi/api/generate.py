"""The build's entry point. From the folder above this one: python -m api.generate OUTPUT_FOLDER"""

import sys
from pathlib import Path

from . import entries, headers, math_entries, math_table, placeholders, table


def generate() -> dict[str, str]:
    """The text of each file, by its path. Those under include/ are installed."""
    driver = table.driver()
    runtime = table.runtime()
    apis = table.core_libraries()
    files = {
        **{f"include/{name}": text for name, text in headers.toolkit_headers(driver, runtime).items()},
        "driver_api_types.h": headers.types_header(driver),
        "runtime_api_types.h": headers.types_header(runtime),
        "include/nvrtc.h": headers.public_header(table.nvrtc()) + '#include "pobi/nvrtc_type_names.h"\n',
        "include/nvJitLink.h": headers.public_header(table.nvjitlink()),
        "nvrtc_api_types.h": headers.types_header(table.nvrtc()),
        "nvjitlink_api_types.h": headers.types_header(table.nvjitlink()),
        "include/nvml.h": headers.nvml_header(table.nvml()),
        "nvml_api_types.h": headers.types_header(table.nvml()),
        "api_types.h": entries.types_header(),
        "faces.h": entries.faces_header(apis),
        "entries.cpp": entries.core_source(apis),
    }
    for api in apis:
        files[f"{api.soname}.cpp"] = entries.library_source(api)
        files[f"{api.soname}.map"] = entries.version_script(api)
    return files | dict(math_entries.files(math_table.math_libraries())) | dict(placeholders.files())


def main(folder: Path) -> None:
    for name, text in generate().items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

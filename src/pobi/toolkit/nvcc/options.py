"""nvcc's options. The tables are in docs/nvcc.md too, and a test keeps the two in step."""

from enum import Enum, auto
from typing import NamedTuple


class Takes(Enum):
    NOTHING = auto()
    VALUE = auto()
    LIST = auto()  # values with commas between them


class Option(NamedTuple):
    name: str  # after --
    short: str  # after -
    takes: Takes


def _options(takes: Takes, names: str) -> list[Option]:
    """Each word is `name/short`, or one name that serves as both."""
    pairs = (word.partition("/") for word in names.split())
    return [Option(name, short or name, takes) for name, _, short in pairs]


EFFECTIVE = [
    *_options(
        Takes.NOTHING,
        """compile/c device-c/dc device-w/dw device-link/dlink link lib run ptx cubin fatbin cuda preprocess/E
        generate-dependencies/M generate-nonsystem-dependencies/MM generate-dependencies-with-compile/MD
        generate-nonsystem-dependencies-with-compile/MMD generate-dependency-targets/MP
        shared relocatable-link/r profile/pg debug/g device-debug/G generate-line-info/lineinfo use_fast_math
        extended-lambda expt-extended-lambda expt-relaxed-constexpr no-exceptions/noeh disable-warnings/w
        Wreorder Wno-deprecated-declarations forward-unknown-to-host-compiler forward-unknown-to-host-linker
        forward-unknown-opts dryrun verbose/v keep save-temps
        help/h version/V list-gpu-arch/arch-ls list-gpu-code/code-ls""",
    ),
    *_options(
        Takes.VALUE,
        """output-file/o output-directory/odir dependency-output/MF dependency-target-name/MT x std optimize/O
        machine/m compiler-bindir/ccbin archiver-binary/arbin cudart gpu-architecture/arch
        generate-code/gencode relocatable-device-code/rdc ftz prec-div prec-sqrt fmad dopt default-stream
        ftemplate-depth ftemplate-backtrace-limit keep-dir""",
    ),
    *_options(
        Takes.LIST,
        """include-path/I system-include/isystem pre-include/include define-macro/D undefine-macro/U library/l
        library-path/L compiler-options/Xcompiler linker-options/Xlinker archive-options/Xarchive
        gpu-code/code Werror run-args options-file/optf""",
    ),
]

WITHOUT_EFFECT = [
    *_options(
        Takes.NOTHING,
        """allow-unsupported-compiler use-local-env objdir-as-tempdir/objtemp dont-use-profile/noprof
        jobserver no-device-link/nodlink dlink-time-opt/dlto lto gen-opt-lto extensible-whole-program/ewp
        extra-device-vectorization keep-device-functions source-in-ptx/src-in-ptx restrict no-align-double
        resource-usage/res-usage no-compress no-host-device-initializer-list/nohdinitlist
        no-host-device-move-forward/nohdmoveforward display-error-number/err-no
        no-display-error-number/no-err-no Wno-deprecated-gpu-targets Wdefault-stream-launch
        Wmissing-launch-bounds Wext-lambda-captures-this""",
    ),
    *_options(
        Takes.VALUE,
        """threads/t split-compile split-compile-extended maxrregcount cudadevrt libdevice-directory/ldir
        target-directory/target-dir Ofast-compile/Ofc optimization-info/opt-info compress-mode frandom-seed
        jump-table-density/jtd brief-diagnostics/brief-diag device-stack-protector
        static-global-template-stub device-entity-has-hidden-visibility diag-error diag-suppress diag-warn
        entries/e ptxas-options/Xptxas nvlink-options/Xnvlink Xcudafe Xfatbin Xcicc""",
    ),
]

# Each asks for a product that pobi cannot make.
REFUSED = [
    *_options(
        Takes.NOTHING,
        """optix-ir ltoir fdevice-syntax-only relocatable-ptx/reloc-ptx clean-targets/clean
        compile-as-tools-patch/astoolspatch augment-host-linker-script/aug-hls""",
    ),
    *_options(Takes.VALUE, "time fdevice-time-trace sanitize host-linker-script/hls"),
]

SPELLINGS = {
    spelling: option
    for option in (*EFFECTIVE, *WITHOUT_EFFECT, *REFUSED)
    for spelling in (f"--{option.name}", f"-{option.short}")
}
# Short options that may have their value attached, as in -O3. The longer ones are tried first.
PREFIXES = ("-isystem", "-MF", "-MT", "-I", "-D", "-U", "-L", "-l", "-O", "-o", "-t", "-x")

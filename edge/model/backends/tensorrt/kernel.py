"""Compiles fit.cu with NVRTC, which needs neither a GPU nor a compiler on the unit."""

from pathlib import Path

from cuda.bindings import nvrtc

from edge.core.errors import EdgeError

SOURCE = Path(__file__).with_name("fit.cu").read_bytes()


def compile_for(capability: tuple[int, int], source: bytes) -> bytes:
    try:
        _, program = nvrtc.nvrtcCreateProgram(source, b"fit.cu", 0, [], [])
    except RuntimeError as error:
        raise EdgeError(f"NVRTC cannot be loaded: {str(error).splitlines()[0]}") from error
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=sm_%d%d" % capability])
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            raise EdgeError(f"NVRTC failed with {status.name}")
        binary = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
        nvrtc.nvrtcGetCUBIN(program, binary)
        return bytes(binary)
    finally:
        nvrtc.nvrtcDestroyProgram(program)

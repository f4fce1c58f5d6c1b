"""What the machine is good at."""

import functools
import os

import torch

_LEVELS_WITHOUT_BF16 = ("SSE41", "AVX", "AVX2", "AVX2_VNNI", "AVX2_VNNI_2", "AVX512_CORE", "AVX512_CORE_VNNI")
# In narrower layers, rounding the inputs costs what the integer products save.
_NARROWEST_IN_INT8 = 256
_LARGEST_KEPT_BLOCK = 31 * 2**20


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fastest_float(device: torch.device) -> str:
    """ "bf16", "fp16" or "fp32". A processor that only emulates bf16 is nine times slower in it."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    if device.type != "cpu" or os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper() in _LEVELS_WITHOUT_BF16:
        return "fp32"
    capabilities = torch.cpu.get_capabilities()
    return "bf16" if capabilities.get("amx_bf16") or capabilities.get("avx512_bf16") else "fp32"


def has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx2"))


def fastest_precision(device: torch.device, width: int) -> str:
    """As `fastest_float`, but "int8" in place of "fp32" where it exists and the model's layers are that wide."""
    precision = fastest_float(device)
    return "int8" if precision == "fp32" and has_int8(device) and width >= _NARROWEST_IN_INT8 else precision


@functools.cache
def keep_freed_memory() -> None:
    """glibc maps each large block anew, a page fault at a time, until it has seen one of that size freed."""
    torch.empty(_LARGEST_KEPT_BLOCK, dtype=torch.uint8)


@functools.cache
def keep_forks_working() -> None:
    """Once a process has used OpenMP's threads, a fork of it hangs on any but one, as in `datasets.map`."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))

"""What tests need of the emulated arm64 machine."""
import pytest
from emulator import KERNELS, boot, lacks, shape
from harness import needs

__all__ = ["boot", "every_kernel", "kernel_param", "needs_guest", "needs_kernel", "shape"]


def needs_kernel(kernel):
    return needs(not lacks(kernel), lacks(kernel))


def kernel_param(kernel, *others):
    """Parameters of a test, which is skipped if the first is a kernel that is not set up."""
    return pytest.param(kernel, *others, marks=needs_kernel(kernel))


needs_guest = needs_kernel("6.1")
every_kernel = pytest.mark.parametrize("kernel", [kernel_param(kernel) for kernel in KERNELS])

"""gpucta devices"""

import platform

from gpucta.runtime import available_threads


def devices() -> None:
    """Show the processors and graphics cards that can be used."""
    from llvmlite.binding import get_host_cpu_name

    from gpucta_kernels.cuda import device

    print(f"cpu: {available_threads()} threads, {platform.machine()} ({get_host_cpu_name()})")
    if problem := device.problem():
        print(f"cuda: cannot be used: {problem}")
    else:
        print(f"cuda: {device.card_name()}, {device.free_bytes() / 2**30:.1f} GiB free")

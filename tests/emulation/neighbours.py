"""A program that uses CUDA itself, as PyTorch does, and sightline too: FOLDER IMAGE CASE."""

import ctypes as c
import sys
from concurrent.futures import ThreadPoolExecutor

folder, image, case = sys.argv[1:]
cuda, sl = (c.CDLL(f"{folder}/{name}") for name in ("libcuda.so.1", "libsightline.so.0"))
sl.sl_context_new.restype, sl.sl_result_number.restype = c.c_void_p, c.c_double
SETTINGS = {"budget": 10, "acs": 6, "coils": 2, "cloud": 2, "cloud-steps": 3, "steps": 3}
SETTINGS |= {"samples": 1, "rounds": 1, "refit-maps": "off"}


def current():
    cuda.cudaGetDevice(c.byref(card := c.c_int()))
    return card.value


def has_context(card):
    cuda.cuDevicePrimaryCtxGetState(card, c.byref(c.c_uint()), c.byref(active := c.c_int()))
    return bool(active.value)


class Held:
    """A context that keeps its card open between runs."""

    def __init__(self, device):
        self.context = c.c_void_p(sl.sl_context_new())
        self.prior, self.scan = c.c_void_p(), c.c_void_p()
        for name, value in (SETTINGS | {"device": device}).items():
            assert sl.sl_set(self.context, name.encode(), str(value).encode()) == 0
        assert sl.sl_prior_load(self.context, None, c.byref(self.prior)) == 0
        assert sl.sl_scan_load(self.context, image.encode(), c.byref(self.scan)) == 0
        assert sl.sl_hold_device(self.context, self.prior) == 0

    def psnr(self):
        result = c.c_void_p()
        assert sl.sl_run(self.context, self.prior, self.scan, c.byref(result)) == 0
        return sl.sl_result_number(result, b"metrics.psnr")

    def close(self):
        sl.sl_context_free(self.context)


def neighbour():
    """Two contexts take turns in one thread, whose own code changes cards at every step."""
    cuda.cudaSetDevice(0)
    chosen, wrong = [0], []

    @c.CFUNCTYPE(c.c_int, c.c_void_p, c.c_char_p, c.c_int, c.c_int)
    def meddle(*_):
        wrong.extend([current()] * (current() != chosen[-1]))
        chosen.append(1 - chosen[-1])
        return cuda.cudaSetDevice(chosen[-1])

    both = [Held("cuda:1"), Held("cuda:0")]
    assert current() == 0
    expected = both[0].psnr()
    for held in both:
        sl.sl_on_progress(held.context, meddle, None)
        assert held.psnr() == expected and current() == chosen[-1]
    for held in both:
        held.close()
    assert current() == chosen[-1] and len(chosen) > 10 and not wrong


def threads():
    """Each context is opened in one thread, used in another, and freed in the first."""
    both = [Held("cuda:0"), Held("cuda:1")]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(Held.psnr, both)
    assert first == second > 15
    for held in both:
        held.close()


def untouched():
    """Work on the second card must not take memory on the first."""
    held = Held("cuda:1")
    assert held.psnr() > 15
    held.close()
    assert has_context(1) and not has_context(0)


globals()[case]()

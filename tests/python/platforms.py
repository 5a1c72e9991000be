"""What the tests need of the operating system."""

import sys

import numpy as np
import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

#: On Windows and Apple silicon, NumPy's long double is a float64, and Ogive takes it as one.
LONG_DOUBLE_IS_WIDE = np.finfo(np.longdouble).nmant > np.finfo(np.float64).nmant
wide_long_double_only = pytest.mark.skipif(not LONG_DOUBLE_IS_WIDE, reason="long double is float64")


def ctrl_c_after(seconds):
    """The lines with which a program interrupts itself. A background job inherits SIGINT as ignored."""
    return (
        "import signal, threading\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"threading.Timer({seconds}, signal.raise_signal, [signal.SIGINT]).start()"
    )

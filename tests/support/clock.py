"""Steps the wall clock of a process, for all of its libraries, and leaves its other clocks alone."""

import struct
import subprocess
import time
from datetime import UTC, datetime

_SHIM = """
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile long *offset;

__attribute__((constructor)) static void start(void) {
    int file = open(getenv("CLOCK_OFFSET"), O_RDONLY | O_CLOEXEC);
    offset = mmap(0, sizeof(long), PROT_READ, MAP_SHARED, file, 0);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int status = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME && offset) now->tv_sec += *offset;
    return status;
}
"""


class SteppingClock:
    def __init__(self, folder):
        self._offset, library = folder / "offset", folder / "clock.so"
        self._offset.write_bytes(bytes(8))
        subprocess.run(
            ["gcc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=_SHIM.encode(), check=True
        )
        self.environment = {"LD_PRELOAD": str(library), "CLOCK_OFFSET": str(self._offset)}

    def step_to(self, day):
        moment = datetime.fromisoformat(day).replace(second=10, tzinfo=UTC).timestamp()
        with self._offset.open("r+b") as file:
            file.write(struct.pack("l", round(moment - time.time())))

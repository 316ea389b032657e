#include "base/random.h"

#include "base/fatal.h"

#include <unistd.h>

uint64_t hw_random(void) {
    uint64_t bits;
    if (getentropy(&bits, sizeof bits))
        hw_fatal("cannot get random bits from the kernel: %m");
    return bits;
}

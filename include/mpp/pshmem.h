/* The deprecated path of this header. */
#include <pshmem.h>

/* The deprecated path of this header. */
#include <shmem.h>

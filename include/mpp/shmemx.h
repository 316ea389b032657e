/* The deprecated path of this header. */
#include <shmemx.h>

/* The place that OpenSHMEM sets aside for extensions. Hawser has none. */
#include <shmem.h>

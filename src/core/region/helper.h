/* The helper thread serves the service lane, so that puts, gets and atomics need nothing of a
 * program that is computing. It takes no signal, and sleeps while there is nothing to do,
 * or while a waiting thread of the program stands in for it (see core/attend.h). */
#pragma once

#include "base/compiler.h"

/* Does nothing if it runs already. Any thread may call this. */
void hw_helper_start(void);
/* Returns once the thread, if any, has sent its last reply and ended. */
void hw_helper_stop(void);
bool hw_helper_is_running(void);

/* Writes to the trace and statistics files as rank 3. test_messages.py reads them. */
#include "gasnet/tools/tools.h"

int main(void) {
    GASNETT_TRACE_PRINTF_FORCE("too early");
    tools_join_job(3);
    GASNETT_TRACE_PRINTF("enabled is %d", GASNETT_TRACE_ENABLED);
    GASNETT_TRACE_SETMASK("gp");
    GASNETT_TRACE_PRINTF("masked");
    GASNETT_TRACE_PRINTF_FORCE("forced past %s\n", GASNETT_TRACE_GETMASK());
    GASNETT_STATS_PRINTF("a figure");
    gasnett_console_message("NOTE", "from a job");
    gasnett_console0_message("NOTE", "from rank 0 alone");
    return 0;
}

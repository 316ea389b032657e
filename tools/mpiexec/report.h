/* --report. The ranks write it; mpiexec only sets HAWSER_REPORT and checks the file. */
#pragma once

/* Refuses a name under which no report could be written. */
void report_prepare(void);
/* After a job on this host: says so if it has left no report. */
void report_check(int status);

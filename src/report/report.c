#include "report/report.h"

#include "base/divert.h"
#include "base/fatal.h"
#include "base/memory.h"
#include "boot/boot.h"
#include "core/core.h"
#include "report/file.h"
#include "report/summary.h"

#include <unistd.h>

static char *path; /* at rank 0; absolute, since the program may change its folder */
static time_t start_date;
static pid_t owing; /* this process, from a start until the report of it */

int hw_report_observe(const char *name, uintptr_t function, uintptr_t observer) {
    hw_divert_add(function, observer);
    return hw_tally_number(name);
}

bool hw_report_is_wanted(void) {
    /* A spawned job inherits the setting, and would write over its parent's report. */
    return *hw_settings.report && !*hw_settings.parent_port;
}

static void save(const struct hw_summary *summary) {
    char *text = hw_summary_document(summary, start_date, hw_report_is_page(hw_settings.report));
    if (!hw_report_save(path, text))
        hw_warn("cannot write the report %s: %m", path);
    free(text);
}

static void finish(void) {
    if (owing != getpid())
        return;
    owing = 0;
    struct hw_summary summary;
    hw_summary_of_rank(&summary);
    static uint64_t generation;
    struct hw_team *world = hw_team_create_world(hw_team_id_named("report", generation++, false));
    hw_summary_gather(&summary, world);
    if (hw_job.rank == 0)
        save(&summary);
    hw_summary_clear(&summary);
    hw_coll_barrier(world);
    hw_team_destroy(world);
}

__attribute__((destructor)) static void excuse(void) {
    if (owing == getpid())
        hw_warn("%s is not written, because this rank ends without finalizing", hw_settings.report);
    owing = 0;
}

static void begin(void) {
    const char *fault;
    if (hw_job.rank == 0 && !(path = hw_report_resolve(hw_settings.report, &fault)))
        hw_fatal("HAWSER_REPORT is \"%s\": %s", hw_settings.report, fault);
    start_date = time(NULL);
    hw_core_before_stop = finish;
    hw_boot_before_abort = excuse;
    hw_tally_start();
}

void hw_report_start(void (*observe)(void)) {
    static struct hw_map observers;
    static struct hw_lock lock;
    if (!hw_report_is_wanted())
        return;
    hw_lock_take(&lock);
    if (!start_date)
        begin();
    if (!hw_map_find(&observers, (uintptr_t)observe)) {
        hw_map_set(&observers, (uintptr_t)observe, &observers);
        hw_tallies.faces++;
        observe();
        if (!hw_divert_commit((const void *)observe))
            hw_fatal("HAWSER_REPORT cannot observe the program's calls: mprotect: %m");
    }
    owing = getpid();
    hw_lock_release(&lock);
}

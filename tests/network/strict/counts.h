#pragma once

/* What the strict libfabric has seen in this process. */
struct strict_counts {
    int open_for_peers; /* registrations */
    int sends;
};

struct strict_counts strict_counts(void);

#include "transport/ofi/provider.h"

#include "base/fatal.h"
#include "base/host.h"
#include "base/memory.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/thread.h"
#include "boot/boot.h"
#include "transport/ofi/endpoint.h"

#include <ctype.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    NONE = 1000, /* in place of an index into the list */
    FAN_IN = 64, /* of the tree by which ranks compare a value */
    /* Far fewer are ever posted, and some providers set memory aside for each. */
    QUEUE_DEPTH = 512,
};

/* A walk down the list of providers. */
struct search {
    bool is_one_host;
    FILE *log; /* a line for each one tried */
    char *text;
    size_t text_size;
    struct fi_info *chosen;
};

static char *outcome; /* of the search that opened the network */

/* The name at this place in the setting, to free(); or NULL past its end. */
static char *listed_name(size_t index) {
    static const char separators[] = ", \t\r\n";
    for (const char *at = hw_settings.providers;; index--) {
        at += strspn(at, separators);
        size_t length = strcspn(at, separators);
        if (length == 0)
            return NULL;
        if (index == 0) {
            char *name = hw_format("%.*s", (int)length, at);
            for (char *letter = name; *letter; letter++)
                *letter = (char)tolower((unsigned char)*letter);
            return name;
        }
        at += length;
    }
}

static struct fi_info *query(const char *name) {
    struct fi_info *hints = hw_libfabric.dupinfo(NULL);
    hints->caps = FI_MSG | FI_RMA;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    hints->fabric_attr->prov_name = hw_format("%s", name);
    struct fi_info *offers = NULL;
    hw_libfabric.getinfo(HW_FABRIC_API, NULL, NULL, 0, hints, &offers);
    hw_libfabric.freeinfo(hints);
    return offers;
}

static bool is_tcp(const char *name) {
    return strncmp(name, "tcp", 3) == 0 || strncmp(name, "net", 3) == 0;
}

static bool is_loopback(const struct fi_info *offer) {
    const struct sockaddr_in *v4 = offer->src_addr;
    const struct sockaddr_in6 *v6 = offer->src_addr;
    if (offer->src_addr && offer->addr_format == FI_SOCKADDR_IN)
        return ntohl(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return offer->src_addr && offer->addr_format == FI_SOCKADDR_IN6 &&
           IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr);
}

/* As in a new network namespace. libfabric offers it all the same, and never connects. */
static bool is_loopback_down(void) {
    struct ifreq request = {.ifr_name = "lo"};
    int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return false;
    bool is_down = ioctl(probe, SIOCGIFFLAGS, &request) == 0 && !(request.ifr_flags & IFF_UP);
    close(probe);
    return is_down;
}

/* The higher the better; 0 for one that will not do. */
static int rate(const struct fi_info *offer, const char *name, bool is_one_host) {
    if (strcmp(offer->fabric_attr->prov_name, name) != 0 ||
        offer->ep_attr->max_msg_size < HW_BATCH_MAX || offer->addr_format == FI_ADDR_STR)
        return 0;
    bool is_v4 = offer->addr_format == FI_SOCKADDR_IN && offer->src_addr;
    bool is_v6 = offer->addr_format == FI_SOCKADDR_IN6 && offer->src_addr;
    const struct sockaddr_in6 *v6 = offer->src_addr;
    if (is_v6 && IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr))
        return 0;
    if (*hw_settings.interface)
        return strcasecmp(offer->domain_attr->name, hw_settings.interface) == 0 ? 1 + is_v4 : 0;
    if (is_loopback(offer) != is_one_host || (is_one_host && is_loopback_down()))
        return 0;
    /* The others may be a container's bridge, with the same address on every host. */
    return 1 + 2 * is_v4 + (is_tcp(name) && hw_host_is_default_route(offer->domain_attr->name));
}

static struct fi_info *best_offer(const char *name, bool is_one_host, bool *is_offered) {
    struct fi_info *offers = query(name);
    const struct fi_info *best = NULL;
    int best_rating = 0;
    *is_offered = false;
    for (const struct fi_info *offer = offers; offer; offer = offer->next) {
        *is_offered |= strcmp(offer->fabric_attr->prov_name, name) == 0;
        int rating = rate(offer, name, is_one_host);
        if (rating > best_rating) {
            best = offer;
            best_rating = rating;
        }
    }
    struct fi_info *copy = best ? hw_libfabric.dupinfo(best) : NULL;
    hw_libfabric.freeinfo(offers);
    return copy;
}

static void close_chosen(struct search *search) {
    for (int index = 0; index < HW_ENDPOINTS; index++)
        hw_endpoint_close(&hw_network.endpoints[index]);
    hw_libfabric.freeinfo(search->chosen);
    search->chosen = NULL;
}

static void shorten_queues(struct fi_info *info) {
    info->tx_attr->size = hw_min(info->tx_attr->size, QUEUE_DEPTH);
    info->rx_attr->size = hw_min(info->rx_attr->size, QUEUE_DEPTH);
}

static bool try_provider(struct search *search, const char *name) {
    bool is_offered;
    struct fi_info *info = best_offer(name, search->is_one_host, &is_offered);
    fprintf(search->log, "  %-14s ", name);
    if (!info) {
        if (!is_offered)
            fprintf(search->log, "not offered here\n");
        else if (*hw_settings.interface)
            fprintf(search->log, "has no interface %s (HAWSER_INTERFACE)\n", hw_settings.interface);
        else
            fprintf(search->log, "has no %s\n",
                    search->is_one_host ? "loopback interface that is up"
                                        : "interface to other hosts");
        return false;
    }
    shorten_queues(info);
    search->chosen = info;
    for (int index = 0; index < HW_ENDPOINTS; index++) {
        const char *step;
        int error = hw_endpoint_open(&hw_network.endpoints[index], info, &step);
        if (error) {
            fprintf(search->log, "failed to %s: %s\n", step, hw_libfabric.strerror(-error));
            close_chosen(search);
            return false;
        }
    }
    fprintf(search->log, "works, on %s\n", info->domain_attr->name);
    hw_network.is_tcp = is_tcp(name);
    hw_network.is_public = !is_loopback(info);
    return true;
}

/* Opens the first provider that works from this place in the list on, and returns its place. */
static size_t open_from(struct search *search, size_t index) {
    for (char *name; (name = listed_name(index)); index++) {
        struct hw_thread_traits own = hw_thread_begin_library_start();
        bool works = try_provider(search, name);
        hw_thread_end_library_start(&own);
        free(name);
        if (works)
            return index;
    }
    return NONE;
}

static void begin_search(struct search *search, bool is_one_host) {
    *search = (struct search){.is_one_host = is_one_host};
    search->log = open_memstream(&search->text, &search->text_size);
    HW_ASSERT(search->log);
    hw_libfabric_enter();
}

/* Returns the outcome and the log, to free(). */
static char *end_search(struct search *search) {
    const char *filter = getenv("FI_PROVIDER");
    if (filter)
        fprintf(search->log, "  (FI_PROVIDER=%s hides the others)\n", filter);
    fclose(search->log);
    hw_libfabric_leave();
    uint32_t version = hw_libfabric.version();
    char *text = hw_format("%s, of the providers of libfabric %u.%u in HAWSER_PROVIDERS:\n%s",
                           search->chosen ? search->chosen->fabric_attr->prov_name : "none",
                           FI_MAJOR(version), FI_MINOR(version), search->text);
    free(search->text);
    return text;
}

static void load_or_stop(void) {
    const char *fault = hw_libfabric_load();
    if (fault)
        hw_fatal("reaching another node takes libfabric, but %s cannot be loaded: %s. %s",
                 hw_settings.libfabric, fault,
                 strstr(fault, " map ") ? "See ulimit -v"
                                        : "Install it, or give its path in HAWSER_LIBFABRIC");
}

static _Noreturn void give_up(struct search *search) {
    hw_fatal("found no network that works on every node. Host %s can use %s",
             hw_network.contact.host, end_search(search));
}

struct range {
    uint64_t least, greatest;
};

/* Collective. No rank reads more than FAN_IN values a fence, however large the job. */
static struct range compare(uint64_t value) {
    static int serial;
    struct range range = {value, value};
    for (int64_t stride = 1;; stride *= FAN_IN) {
        char key[32];
        snprintf(key, sizeof key, "ofi.%d", serial++);
        if (hw_job.rank % stride == 0)
            hw_boot_put(key, &range, sizeof range);
        hw_boot_fence();
        if (stride >= hw_job.size) {
            hw_boot_get(0, key, &range, sizeof range);
            return range;
        }
        for (int64_t child = hw_job.rank + stride;
             hw_job.rank % (stride * FAN_IN) == 0 && child < hw_job.size &&
             child < hw_job.rank + stride * FAN_IN;
             child += stride) {
            struct range part;
            hw_boot_get((int)child, key, &part, sizeof part);
            range = (struct range){hw_min(range.least, part.least),
                                   hw_max(range.greatest, part.greatest)};
        }
    }
}

/* A launcher may call one machine by several names. */
static bool is_one_host(void) {
    if (hw_job.host_ranks == hw_job.size)
        return true;
    struct range identities = compare(hw_host_identity());
    return identities.least == identities.greatest;
}

/* The place in the list, and below it what must be equal for two endpoints to talk. */
static uint64_t describe_choice(size_t index, const struct fi_info *info) {
    uint64_t hash = hw_mix(info->addr_format, info->ep_attr->protocol);
    hash = hw_text_mix(hash, info->fabric_attr->prov_name);
    return (uint64_t)index << 32 | (uint32_t)hash;
}

void hw_provider_agree(void) {
    load_or_stop();
    struct search search;
    begin_search(&search, is_one_host());
    for (size_t index = open_from(&search, 0);;) {
        if (index == NONE)
            give_up(&search);
        struct range choices = compare(describe_choice(index, search.chosen));
        if (choices.least == choices.greatest)
            break;
        /* Go on from the furthest that any rank has got, or past one that ranks see differently. */
        size_t furthest = choices.greatest >> 32;
        size_t next = furthest + (choices.least >> 32 == furthest);
        if (index < next) {
            fprintf(search.log, "  %-14s but not on every node, or not alike\n", "");
            close_chosen(&search);
            index = open_from(&search, next);
        }
    }
    outcome = end_search(&search);
}

void hw_provider_open_alone(bool wants_public) {
    load_or_stop();
    struct search search;
    begin_search(&search, !wants_public);
    bool is_open = wants_public && open_from(&search, 0) != NONE;
    search.is_one_host = true;
    if (!is_open && open_from(&search, 0) == NONE)
        give_up(&search);
    outcome = end_search(&search);
}

struct fi_info *hw_provider_public_twin(void) {
    const struct fi_info *own = hw_network.endpoints->info;
    bool is_offered;
    hw_libfabric_enter();
    struct fi_info *twin = best_offer(own->fabric_attr->prov_name, false, &is_offered);
    if (twin && (is_loopback(twin) || twin->addr_format != own->addr_format)) {
        hw_libfabric.freeinfo(twin);
        twin = NULL;
    }
    hw_libfabric_leave();
    if (twin)
        shorten_queues(twin);
    return twin;
}

uint32_t hw_ofi_dialect(void) {
    return (uint32_t)describe_choice(0, hw_network.endpoints->info);
}

char *hw_ofi_describe(void) {
    if (outcome)
        return hw_format("%s", outcome);
    hw_settings_load();
    const char *fault = hw_libfabric_load();
    if (fault)
        return hw_format("none: %s cannot be loaded: %s\n", hw_settings.libfabric, fault);
    struct search search;
    begin_search(&search, false);
    open_from(&search, 0);
    char *text = end_search(&search);
    close_chosen(&search);
    return text;
}

#include "mpi/comm/agreement.h"

#include "base/text.h"
#include "boot/boot.h"
#include "coll/coll.h"
#include "transport/peer.h"

#include <string.h>

int meeting_named(const void *on, const char *name, enum meeting_kind kind,
                  struct hw_group *members, uint64_t *meeting) {
    REQUIRE(on, name, MPI_ERR_ARG, "stringtag is NULL");
    REQUIRE(on, strnlen(name, MPI_MAX_STRINGTAG_LEN + 1) <= MPI_MAX_STRINGTAG_LEN, MPI_ERR_ARG,
            "stringtag has more than %d characters", MPI_MAX_STRINGTAG_LEN);
    bool spans_jobs = false;
    for (int rank = 0; rank < members->size; rank++)
        spans_jobs |= hw_group_peer(members, rank) >= hw_job.size;
    uint64_t hash = hw_text_mix(kind, name);
    /* A named id differs from job to job, so members of several jobs cannot start from one. */
    *meeting = hw_team_id_salted(spans_jobs ? 0 : team_id_named("meetings", 0), hash);
    return MPI_SUCCESS;
}

struct hw_team *group_meet(struct hw_group *members, uint64_t meeting) {
    int rank = hw_group_rank(members, hw_job.rank);
    if (rank < 0)
        return NULL;
    return hw_team_create(hw_coll_agree_on_id(meeting, members, rank), members, rank);
}

struct hw_team *pair_meet(int other, uint64_t meeting) {
    int peers[2] = {other, other};
    peers[peer_comes_before(other, hw_job.rank)] = hw_job.rank;
    struct hw_group *pair = hw_group_listed(peers, 2);
    struct hw_team *team = group_meet(pair, meeting);
    hw_group_release(pair);
    return team;
}

bool peer_comes_before(int peer, int other) {
    struct hw_peer_name a = hw_peer_name(peer), b = hw_peer_name(other);
    return a.job != b.job ? a.job < b.job : a.rank < b.rank;
}

int share_roots_error(const void *on, struct hw_team *team, int root, int roots_error,
                      const char *failure) {
    int error_class = error_class_of(roots_error);
    hw_coll_broadcast(team, &error_class, sizeof error_class, root);
    TRY(roots_error);
    REQUIRE(on, error_class == MPI_SUCCESS, error_class, "rank %d %s", root, failure);
    return MPI_SUCCESS;
}

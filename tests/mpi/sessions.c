/* Sessions before, during and after the world model, in some ranks or all. Ranks: 3 */
#include "job.h"

/* Returns this process's rank in the set. */
static int use_session(const char *set, int size) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Info info;
    CHECK_EQUAL(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session), MPI_SUCCESS);
    CHECK_FAILS(MPI_Group_from_session_pset(session, "mpi://NONE", &group), MPI_ERR_ARG);
    MPI_Session_get_pset_info(session, set, &info);
    CHECK(same_text(value_of(info, "mpi_size"), size == 1 ? "1" : "3"));
    MPI_Info_free(&info);

    MPI_Group_from_session_pset(session, set, &group);
    CHECK_FAILS(MPI_Group_size(group, NULL), MPI_ERR_ARG); /* on the session's handler */
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    int rank = rank_in(comm);
    check_peers(comm, rank, (int[]){0, 1, 2}, size);
    CHECK_EQUAL(MPI_Session_finalize(&session), MPI_SUCCESS);
    CHECK(session == MPI_SESSION_NULL);
    return rank;
}

static void process_sets_and_hints(void) {
    MPI_Info info;
    MPI_Session session;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "many");
    CHECK_FAILS(MPI_Session_init(info, MPI_ERRORS_RETURN, &session), MPI_ERR_INFO_VALUE);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_FUNNELED");
    MPI_Session_init(info, MPI_ERRORS_RETURN, &session);
    MPI_Info_free(&info);
    MPI_Session_get_info(session, &info);
    CHECK(same_text(value_of(info, "thread_level"), "MPI_THREAD_FUNNELED"));
    MPI_Info_free(&info);

    char name[8];
    int count, length = 0;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, NULL);
    CHECK(count >= 2 && length == sizeof "mpi://WORLD");
    length = sizeof name;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, name);
    CHECK(same_text(name, "mpi://W"));
    MPI_Session_finalize(&session);
}

int main(void) {
    int rank = use_session("mpi://WORLD", 3), initialized;
    for (int i = 0; i < rank; i++)
        use_session("mpi://SELF", 1);
    process_sets_and_hints();
    MPI_Initialized(&initialized);
    CHECK(!initialized);

    MPI_Init(NULL, NULL);
    CHECK_EQUAL(use_session("mpi://WORLD", 3), rank_in(MPI_COMM_WORLD));
    MPI_Finalize();
    CHECK_EQUAL(use_session("mpi://WORLD", 3), rank);
    return 0;
}

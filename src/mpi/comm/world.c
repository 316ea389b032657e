/* MPI_COMM_WORLD and MPI_COMM_SELF, and the predefined attributes. */
#include "boot/boot.h"
#include "mpi/comm/comm.h"
#include "mpi/object/attribute.h"

static struct comm world, self;

static void predefine(struct comm *comm, MPI_Comm handle, const char *name, int first, int size) {
    struct hw_group *members = hw_group_strided(first, 1, size);
    struct hw_team *team = hw_team_create(team_id_named(name, first), members, hw_job.rank - first);
    hw_group_release(members);
    hw_team_set_name(team, name);
    team->is_lasting = true;
    *comm = (struct comm){.team = team, .local = team};
    object_predefine(&comm->object, KIND_COMM, ID_OF(handle), name);
}

void world_create(void) {
    predefine(&world, MPI_COMM_WORLD, "MPI_COMM_WORLD", 0, hw_job.size);
    predefine(&self, MPI_COMM_SELF, "MPI_COMM_SELF", hw_job.rank, 1);
    errhandler_inherit(&world.object, &self.object); /* the initial one */
}

int world_delete_attributes(void) {
    TRY(attributes_delete_all(&self.object));
    return attributes_delete_all(&world.object);
}

void world_end_all(void) {
    comm_end_all(NULL);
    annex_release(&self.send_buffer);
    annex_release(&world.send_buffer);
}

void world_destroy(void) {
    handle_place(KIND_COMM, self.object.id, NULL);
    handle_place(KIND_COMM, world.object.id, NULL);
    comm_destroy_parts(&self);
    comm_destroy_parts(&world);
}

/* Every communicator has them. */
static bool read_predefined(struct object *object, int keyval, void **value) {
    static int largest_tag = LARGEST_TAG, nobody = MPI_PROC_NULL, everybody = MPI_ANY_SOURCE;
    static int truth[] = {false, true};
    (void)object;
    switch (keyval) {
    case MPI_TAG_UB:
        *value = &largest_tag;
        break;
    case MPI_HOST:
        *value = &nobody;
        break;
    case MPI_IO:
        *value = &everybody;
        break;
    case MPI_WTIME_IS_GLOBAL:
        *value = &truth[hw_job.host_ranks == hw_job.size];
        break;
    case MPI_UNIVERSE_SIZE:
        *value = &hw_job.universe_size;
        break;
    case MPI_APPNUM:
        *value = &hw_job.program;
        break;
    default: /* MPI_LASTUSEDCODE */
        *value = &last_used_error_code;
    }
    return true;
}

static void reserve_handles(void) {
    handle_place(KIND_COMM, ID_OF(MPI_COMM_WORLD), NULL);
    handle_place(KIND_COMM, ID_OF(MPI_COMM_SELF), NULL);
    const int keys[] = {MPI_TAG_UB,        MPI_HOST,   MPI_IO,          MPI_WTIME_IS_GLOBAL,
                        MPI_UNIVERSE_SIZE, MPI_APPNUM, MPI_LASTUSEDCODE};
    for (size_t i = 0; i < HW_COUNT_OF(keys); i++)
        keyval_predefine(KIND_COMM, keys[i], read_predefined);
}

MODULE(.load = reserve_handles)

/* Views, and the pointers that count etypes within them. */
#include "coll/coll.h"
#include "core/region/access.h"
#include "core/region/helper.h"
#include "data/slice.h"
#include "mpi/comm/agreement.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/io/file.h"
#include "mpi/io/representation.h"

static MPI_Offset shared_position_apply(struct file *file, enum hw_atomic_op op, MPI_Offset value) {
    int64_t before;
    hw_atomic(&file->shared_position, 0,
              (struct hw_atomic){.op = op, .type = HW_INT64, .operand = (uint64_t)value}, &before,
              (struct hw_access){.lane = file->team->lane});
    return before;
}

MPI_Offset shared_position_add(struct file *file, MPI_Offset etypes) {
    return shared_position_apply(file, HW_ATOMIC_ADD, etypes);
}

/* The last rank's sum proves that all have ended their earlier accesses. */
MPI_Offset shared_position_add_in_order(struct file *file, MPI_Offset etypes) {
    struct hw_team *team = file->team;
    int64_t own = etypes, sum = 0, start = 0;
    struct hw_reduction addition = hw_reduction_of(HW_OP_SUM, HW_INT64);
    file_settle(file);
    hw_coll_run(team, &(struct hw_coll_call){.kind = HW_COLL_SCAN,
                                             .send.buffer = hw_bytes(&own, sizeof own),
                                             .receive.buffer = hw_bytes(&sum, sizeof sum),
                                             .reduction = &addition});
    if (team->rank == team->size - 1)
        start = shared_position_add(file, sum);
    hw_coll_broadcast(team, &start, sizeof start, team->size - 1);
    return start + sum - own;
}

static struct hw_card expose_shared_position(struct file *file, MPI_Offset position) {
    struct hw_refusal refusal;
    MPI_Offset *word = hw_mappable_allocate(sizeof *word, 0, 1, &refusal);
    if (!word)
        hw_fatal("no memory for a shared file pointer: %s", refusal.text);
    *word = position;
    hw_region_open(&file->shared_region, word, sizeof *word, 0);
    if (has_other_jobs(file->team))
        hw_helper_start(); /* they come by packets, even from this host */
    return file->shared_region.card;
}

void view_open(struct file *file, MPI_Offset position) {
    struct datatype *byte = FIND(KIND_DATATYPE, MPI_BYTE);
    file->view = (struct view){.etype = byte,
                               .filetype = byte,
                               .representation = representation_find("native"),
                               .layout = hw_layout_bytes(1),
                               .etype_size = 1,
                               .is_plain = true};
    file->position = position;
    file->only_ranks_position = position;

    struct hw_team *team = file->team;
    struct hw_card card = {.address = (uintptr_t)&file->only_ranks_position,
                           .size = sizeof position};
    if (team->size > 1 && team->rank == 0)
        card = expose_shared_position(file, position);
    else
        hw_region_open(&file->shared_region, NULL, 0, 0);
    hw_coll_broadcast(team, &card, sizeof card, 0);
    hw_target_connect(&file->shared_position, hw_team_peer(team, 0), &card);
}

static void view_release(struct view *view) {
    datatype_release(view->etype);
    datatype_release(view->filetype);
    hw_layout_release(view->layout);
}

void view_close(struct file *file) {
    void *word = file->shared_region.base;
    hw_region_close(&file->shared_region);
    if (word)
        hw_mappable_free(word);
    view_release(&file->view);
}

/* The first `size` bytes of the view. */
static struct hw_buffer view_stream(const struct view *view, size_t size) {
    const struct hw_layout *layout = view->layout;
    if (layout->blocks == 1 && layout->extent == (ptrdiff_t)layout->size)
        return hw_bytes((void *)(uintptr_t)(view->displacement + layout->low), size);
    return (struct hw_buffer){(char *)(uintptr_t)view->displacement, size, layout};
}

/* Whether the positions of the first `size` bytes fit an MPI_Offset. The view is not empty. */
static bool view_reaches(const struct view *view, unsigned __int128 size) {
    const struct hw_layout *layout = view->layout;
    if (size > INT64_MAX)
        return false;
    __int128 last_tile = (__int128)((size_t)size / layout->size) * layout->extent;
    return last_tile + view->displacement + layout->high <= INT64_MAX;
}

int view_place(struct file *file, MPI_Offset offset, size_t size, struct hw_buffer *place) {
    const struct view *view = &file->view;
    if (size == 0 || view->layout->size == 0) {
        *place = hw_bytes(NULL, 0);
        return MPI_SUCCESS;
    }
    unsigned __int128 start = (unsigned __int128)(uint64_t)offset * view->etype_size;
    REQUIRE(file, view_reaches(view, start + size), MPI_ERR_ARG,
            "offset %lld lies beyond the largest possible file", (long long)offset);
    struct hw_buffer stream = view_stream(view, (size_t)start + size);
    *place = hw_buffer_slice(&stream, (size_t)start, size);
    return MPI_SUCCESS;
}

/* MPI_ERR_IO is what programs know from other MPIs for these faults. */
static int check_displacements(struct file *file, const struct datatype *stored, const char *role) {
    if (stored->size == 0)
        return MPI_SUCCESS;
    enum hw_order order = hw_layout_order(stored->layout);
    REQUIRE(file, stored->layout->low >= 0 && stored->extent >= 0, MPI_ERR_IO,
            "the %s has a negative displacement or extent", role);
    REQUIRE(file, order != HW_UNORDERED, MPI_ERR_IO, "the displacements of the %s decrease", role);
    REQUIRE(file, order == HW_ASCENDING || file->mode & MPI_MODE_RDONLY, MPI_ERR_IO,
            "blocks of the %s overlap, which needs MPI_MODE_RDONLY", role);
    return MPI_SUCCESS;
}

/* The caller releases the layout. */
static int stored_layout(struct file *file, const struct view *view, struct datatype *type,
                         const char *role, const struct hw_layout **layout) {
    struct datatype *stored;
    TRY(representation_type(file, view->representation, type, &stored));
    int error = check_displacements(file, stored, role);
    *layout = error ? NULL : hw_layout_hold(stored->layout);
    datatype_release(stored);
    return error;
}

/* Takes references only if it succeeds. */
static int view_create(struct file *file, struct view *view, MPI_Datatype etype,
                       MPI_Datatype filetype, const char *datarep) {
    TRY(datatype_check(file, 1, etype, &view->etype));
    TRY(datatype_check(file, 1, filetype, &view->filetype));
    REQUIRE_POINTER(file, datarep);
    view->representation = representation_find(datarep);
    REQUIRE(file, view->representation, MPI_ERR_UNSUPPORTED_DATAREP,
            "datarep is \"%.64s\", but must be \"native\", \"internal\", \"external32\" or a "
            "registered one",
            datarep);
    size_t unit = view->etype->size, size = view->filetype->size;
    REQUIRE(file, size == 0 || (unit && size % unit == 0), MPI_ERR_TYPE,
            "the filetype's %zu bytes are no whole number of etypes, which have %zu", size, unit);

    const struct hw_layout *of_etype;
    TRY(stored_layout(file, view, view->etype, "etype", &of_etype));
    view->etype_size = hw_max(of_etype->size, 1);
    hw_layout_release(of_etype);
    TRY(stored_layout(file, view, view->filetype, "filetype", &view->layout));
    view->is_plain = view->filetype->plain && view->representation->form == AS_IN_MEMORY;
    datatype_hold(view->etype);
    datatype_hold(view->filetype);
    return MPI_SUCCESS;
}

static int byte_offset(struct file *file, MPI_Offset offset, MPI_Offset *position) {
    struct hw_buffer place;
    TRY(view_place(file, offset, 1, &place));
    *position = place.size ? (MPI_Offset)(uintptr_t)place.base : file->view.displacement;
    return MPI_SUCCESS;
}

static int find_displacement(struct file *file, MPI_Offset disp, MPI_Offset *displacement) {
    if (file->mode & MPI_MODE_SEQUENTIAL) {
        REQUIRE(file, disp == MPI_DISPLACEMENT_CURRENT, MPI_ERR_ARG,
                "disp is %lld, but MPI_MODE_SEQUENTIAL needs MPI_DISPLACEMENT_CURRENT",
                (long long)disp);
        return byte_offset(file, shared_position_add(file, 0), displacement);
    }
    REQUIRE(file, disp != MPI_DISPLACEMENT_CURRENT, MPI_ERR_ARG,
            "MPI_DISPLACEMENT_CURRENT needs MPI_MODE_SEQUENTIAL");
    REQUIRE_NOT_NEGATIVE(file, disp, MPI_ERR_ARG);
    *displacement = disp;
    return MPI_SUCCESS;
}

/* If one rank's view is refused, all keep their old ones. */
int PMPI_File_set_view(MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
                       const char *datarep, MPI_Info info) {
    struct file *file = NEED_FILE(fh);
    const struct info *given = NEED_INFO(file, info);
    file_settle(file);
    if (file->mode & MPI_MODE_SEQUENTIAL)
        hw_coll_barrier(file->team);
    struct view view;
    int error = find_displacement(file, disp, &view.displacement);
    if (!error)
        error = view_create(file, &view, etype, filetype, datarep);
    bool is_unanimous = file_agrees(file, error != MPI_SUCCESS);
    TRY(error);
    if (!is_unanimous) {
        view_release(&view);
        return FAIL(file, MPI_ERR_IO, "the view of another rank was refused");
    }

    view_release(&file->view);
    file->view = view;
    file->position = 0;
    if (file->team->rank == 0)
        shared_position_apply(file, HW_ATOMIC_SWAP, 0);
    hints_update(&file->hints, file->team, given); /* also makes the others wait for rank 0 */
    return MPI_SUCCESS;
}

int PMPI_File_get_view(MPI_File fh, MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype,
                       char *datarep) {
    struct file *file = NEED_FILE(fh);
    REQUIRE(file, disp && etype && filetype && datarep, MPI_ERR_ARG,
            "disp, etype, filetype or datarep is NULL");
    *disp = file->view.displacement;
    *etype = datatype_hand_out(file->view.etype);
    *filetype = datatype_hand_out(file->view.filetype);
    copy_text(datarep, file->view.representation->name, MPI_MAX_DATAREP_STRING + 1);
    return MPI_SUCCESS;
}

int PMPI_File_get_type_extent_c(MPI_File fh, MPI_Datatype datatype, MPI_Count *extent) {
    struct file *file = NEED_FILE(fh);
    struct datatype *type = NEED_DATATYPE(file, datatype), *stored;
    REQUIRE_POINTER(file, extent);
    TRY(representation_type(file, file->view.representation, type, &stored));
    *extent = stored->extent;
    datatype_release(stored);
    return MPI_SUCCESS;
}

int PMPI_File_get_byte_offset(MPI_File fh, MPI_Offset offset, MPI_Offset *disp) {
    struct file *file = NEED_FILE(fh);
    REQUIRE_SEEKABLE(file);
    REQUIRE_NOT_NEGATIVE(file, offset, MPI_ERR_ARG);
    REQUIRE_POINTER(file, disp);
    return byte_offset(file, offset, disp);
}

/* The first etype that starts after the file's last byte. */
static int end_of_file(struct file *file, MPI_Offset *offset) {
    const struct view *view = &file->view;
    int64_t size;
    int error = disk_size(&file->disk, &size);
    if (error)
        return error_known(error_raise(file, file_error_code(error, "measure", file->name)));
    *offset = 0;
    if (size <= view->displacement || view->layout->size == 0)
        return MPI_SUCCESS;
    size_t tiles = view->layout->extent ? (size - view->displacement) / view->layout->extent : 0;
    struct hw_buffer stream = view_stream(view, (tiles + 1) * view->layout->size);
    size_t below = hw_buffer_size_below(&stream, 0, (uintptr_t)size);
    *offset = (MPI_Offset)((below + view->etype_size - 1) / view->etype_size);
    return MPI_SUCCESS;
}

static int seek_target(struct file *file, MPI_Offset current, MPI_Offset offset, int whence,
                       MPI_Offset *target) {
    REQUIRE(file, whence == MPI_SEEK_SET || whence == MPI_SEEK_CUR || whence == MPI_SEEK_END,
            MPI_ERR_ARG, "whence is %d, which is no MPI_SEEK_ constant", whence);
    MPI_Offset from = whence == MPI_SEEK_CUR ? current : 0;
    if (whence == MPI_SEEK_END)
        TRY(end_of_file(file, &from));
    REQUIRE(file, !__builtin_add_overflow(from, offset, target) && *target >= 0, MPI_ERR_ARG,
            "%lld etypes from %lld is outside the view", (long long)offset, (long long)from);
    return MPI_SUCCESS;
}

int PMPI_File_seek(MPI_File fh, MPI_Offset offset, int whence) {
    struct file *file = NEED_FILE(fh);
    REQUIRE_SEEKABLE(file);
    MPI_Offset target;
    TRY(seek_target(file, file->position, offset, whence, &target));
    file->position = target;
    return MPI_SUCCESS;
}

int PMPI_File_seek_shared(MPI_File fh, MPI_Offset offset, int whence) {
    struct file *file = NEED_FILE(fh);
    REQUIRE_SEEKABLE(file);
    REQUIRE(file, file_agrees(file, (int64_t)hw_mix((uint64_t)offset, (uint64_t)whence)),
            MPI_ERR_NOT_SAME, "offset or whence differs between the ranks");
    int error = MPI_SUCCESS;
    if (file->team->rank == 0) {
        MPI_Offset target;
        error = seek_target(file, shared_position_add(file, 0), offset, whence, &target);
        if (!error)
            shared_position_apply(file, HW_ATOMIC_SWAP, target);
    }
    return share_roots_error(file, file->team, 0, error, "cannot seek to that position");
}

int PMPI_File_get_position(MPI_File fh, MPI_Offset *offset) {
    struct file *file = NEED_FILE(fh);
    REQUIRE_SEEKABLE(file);
    REQUIRE_POINTER(file, offset);
    *offset = file->position;
    return MPI_SUCCESS;
}

int PMPI_File_get_position_shared(MPI_File fh, MPI_Offset *offset) {
    struct file *file = NEED_FILE(fh);
    REQUIRE_POINTER(file, offset);
    *offset = shared_position_add(file, 0);
    return MPI_SUCCESS;
}

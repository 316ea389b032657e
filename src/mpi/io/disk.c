#include "mpi/io/disk.h"

#include "base/memory.h"
#include "base/settings.h"
#include "data/slice.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    BATCH = 64,                /* blocks that are listed, and judged dense or not, at once */
    STAGE_SIZE = 256 * HW_KIB, /* a copy of this size stays in the cache */
    MAPPING_SIZE = 4 * HW_MIB,

    /* Blocks are dense if they start this close to each other. */
    DENSE_TO_READ = 4 * HW_KIB, /* a system call costs as much as copying this */
    DENSE_TO_WRITE = HW_KIB,    /* a page fault costs as much as a few writes */
    FEWEST_BLOCKS_TO_MAP = 32,
};

/* On these, ranks share one page cache, and a page that was once made writable has its space. */
static bool is_local(int descriptor) {
    struct statfs system;
    return fstatfs(descriptor, &system) == 0 &&
           (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
            system.f_type == TMPFS_MAGIC);
}

static int open_whole(const char *path, int flags, int permissions) {
    int descriptor;
    do
        descriptor = open(path, flags | O_CLOEXEC, permissions);
    while (descriptor < 0 && errno == EINTR);
    return descriptor;
}

int disk_open(struct disk *disk, const char *path, int flags, int permissions) {
    /* A mapping needs the right to read, which a writer may lack. */
    bool only_writes = (flags & O_ACCMODE) == O_WRONLY;
    int descriptor = open_whole(path, only_writes ? flags ^ O_WRONLY ^ O_RDWR : flags, permissions);
    if (descriptor < 0 && only_writes && errno == EACCES)
        descriptor = open_whole(path, flags, permissions);
    if (descriptor < 0)
        return errno;
    struct stat status;
    int error = fstat(descriptor, &status) ? errno : S_ISDIR(status.st_mode) ? EISDIR : 0;
    if (error) {
        close(descriptor);
        return error;
    }
    *disk = (struct disk){.descriptor = descriptor,
                          .is_local = S_ISREG(status.st_mode) && is_local(descriptor),
                          .atomic_turn = PTHREAD_MUTEX_INITIALIZER};
    return 0;
}

int disk_close(struct disk *disk) {
    return close(disk->descriptor) && errno != EINTR ? errno : 0;
}

int disk_size(const struct disk *disk, int64_t *size) {
    struct stat status;
    int error = fstat(disk->descriptor, &status) ? errno : 0;
    *size = error ? 0 : status.st_size;
    return error;
}

int disk_check_locks(const struct disk *disk) {
    return fcntl(disk->descriptor, F_OFD_GETLK, &(struct flock){.l_type = F_RDLCK}) ? errno : 0;
}

struct extent place_extent(const struct hw_buffer *place) {
    struct hw_span span = hw_buffer_span(place);
    uintptr_t base = (uintptr_t)place->base;
    return (struct extent){base + (size_t)span.low, base + (size_t)span.high};
}

/* The kernel moves less than 2 GiB at once, and may stop earlier. */
static struct outcome move_run(const struct disk *disk, enum direction direction, char *data,
                               size_t size, size_t position) {
    size_t moved = 0;
    while (moved < size) {
        off_t at = (off_t)(position + moved);
        ssize_t step = direction == WRITE ? pwrite(disk->descriptor, data + moved, size - moved, at)
                                          : pread(disk->descriptor, data + moved, size - moved, at);
        if (step > 0)
            moved += (size_t)step;
        else if (step == 0)
            return (struct outcome){moved, direction == WRITE ? EIO : 0};
        else if (errno != EINTR)
            return (struct outcome){moved, errno};
    }
    return (struct outcome){moved, 0};
}

/* A transfer of a place that has gaps, or of memory that has. */
struct walk {
    const struct disk *disk;
    enum direction direction;
    const struct hw_buffer *place, *memory;
    struct outcome outcome;
    bool ascends, may_map, has_stopped;
    char *stage;
};

static char *stage_of(struct walk *walk) {
    if (!walk->stage) {
        struct extent extent = place_extent(walk->place);
        walk->stage = hw_allocate(hw_min(extent.end - extent.start, STAGE_SIZE));
    }
    return walk->stage;
}

static void move_block(struct walk *walk, size_t position, size_t size) {
    const struct hw_buffer *memory = walk->memory;
    for (size_t end = position + size; position < end && !walk->has_stopped;) {
        size_t done = walk->outcome.moved;
        size_t step = memory->layout ? hw_min(end - position, STAGE_SIZE) : end - position;
        char *data = memory->layout ? stage_of(walk) : memory->base + done;
        if (memory->layout && walk->direction == WRITE)
            hw_pack(data, memory, done, step);
        struct outcome run = move_run(walk->disk, walk->direction, data, step, position);
        if (memory->layout && walk->direction == READ)
            hw_unpack(memory, done, data, run.moved);
        walk->outcome = (struct outcome){done + run.moved, run.error};
        walk->has_stopped = run.moved < step;
        position += step;
    }
}

/* Moves the stream up to `end` between memory and an image of the file from `start` on. */
static void copy_window(struct walk *walk, char *image, size_t start, size_t end) {
    size_t done = walk->outcome.moved, size = end - done;
    struct hw_buffer whole = place_within(*walk->place, image, start);
    struct hw_buffer in_image = hw_buffer_slice(&whole, done, size);
    struct hw_buffer in_memory = hw_buffer_slice(walk->memory, done, size);
    if (walk->direction == WRITE)
        hw_buffer_copy(&in_image, &in_memory, size);
    else
        hw_buffer_copy(&in_memory, &in_image, size);
    hw_layout_release(in_image.layout);
    hw_layout_release(in_memory.layout);
    walk->outcome.moved = end;
}

static size_t position_of(const struct hw_buffer *place, size_t offset) {
    return (uintptr_t)hw_buffer_address(place, offset);
}

/* Reads the gaps too, and picks the blocks out. */
static void read_window(struct walk *walk, size_t start) {
    size_t end = hw_buffer_size_below(walk->place, walk->outcome.moved, start + STAGE_SIZE);
    size_t size = position_of(walk->place, end - 1) + 1 - start;
    struct outcome run = move_run(walk->disk, READ, stage_of(walk), size, start);
    walk->has_stopped = run.moved < size;
    walk->outcome.error = run.error;
    if (walk->has_stopped)
        end = hw_buffer_size_below(walk->place, walk->outcome.moved, start + run.moved);
    copy_window(walk, walk->stage, start, end);
}

/* Where the stream leaves the mapping that starts with a dense batch. Every page of a mapping gets
 * space on the disk, so it ends with the batch if wide gaps follow. */
static size_t end_of_mapping(const struct walk *walk, size_t start, size_t batch_size) {
    size_t done = walk->outcome.moved;
    size_t end = hw_buffer_size_below(walk->place, done, hw_round_up(start + 1, MAPPING_SIZE));
    struct hw_buffer window = hw_buffer_slice(walk->place, done, end - done);
    bool is_dense = window.layout &&
                    (place_extent(&window).end - start) / window.layout->blocks <= DENSE_TO_WRITE;
    hw_layout_release(window.layout);
    return is_dense ? end : done + batch_size;
}

/* Stores the blocks straight into the page cache. After any trouble, plain writes take over, and
 * name the cause. */
static void write_window(struct walk *walk, size_t start, size_t batch_size) {
    size_t end = end_of_mapping(walk, start, batch_size);
    size_t last = position_of(walk->place, end - 1);
    start -= start % (size_t)getpagesize();
    size_t size = last + 1 - start;

    /* The last byte makes the file long enough. Unlike ftruncate, it never makes it shorter. */
    char last_byte;
    hw_pack(&last_byte, walk->memory, end - 1, 1);
    char *image = MAP_FAILED;
    if (move_run(walk->disk, WRITE, &last_byte, 1, last).moved)
        image = mmap(NULL, size, PROT_WRITE, MAP_SHARED, walk->disk->descriptor, (off_t)start);
    /* On a full disk this fails, where a store would raise SIGBUS. */
    walk->may_map = image != MAP_FAILED && madvise(image, size, MADV_POPULATE_WRITE) == 0;
    if (walk->may_map)
        copy_window(walk, image, start, end);
    if (image != MAP_FAILED)
        munmap(image, size);
}

static bool are_dense(const struct iovec *blocks, size_t count, size_t limit) {
    return (uintptr_t)blocks[count - 1].iov_base - (uintptr_t)blocks[0].iov_base <=
           limit * (count - 1);
}

static void move_batch(struct walk *walk) {
    struct iovec blocks[BATCH];
    size_t count = BATCH, done = walk->outcome.moved;
    size_t size = hw_buffer_blocks(walk->place, done, walk->place->size - done, blocks, &count);
    if (walk->may_map && count >= FEWEST_BLOCKS_TO_MAP &&
        are_dense(blocks, count, DENSE_TO_WRITE)) {
        write_window(walk, (uintptr_t)blocks[0].iov_base, size);
    } else if (walk->direction == READ && walk->ascends && count > 1 &&
               are_dense(blocks, count, DENSE_TO_READ)) {
        read_window(walk, (uintptr_t)blocks[0].iov_base);
    } else {
        for (size_t i = 0; i < count; i++)
            move_block(walk, (uintptr_t)blocks[i].iov_base, blocks[i].iov_len);
    }
}

static struct outcome move(const struct disk *disk, enum direction direction,
                           const struct hw_buffer *place, const struct hw_buffer *memory) {
    if (!place->layout && !memory->layout)
        return move_run(disk, direction, memory->base, place->size, (uintptr_t)place->base);
    struct walk walk = {.disk = disk, .direction = direction, .place = place, .memory = memory};
    walk.ascends = hw_layout_order(place->layout) == HW_ASCENDING;
    walk.may_map = walk.ascends && direction == WRITE && disk->is_local && hw_settings.mapped_files;
    while (walk.outcome.moved < place->size && !walk.has_stopped)
        move_batch(&walk);
    free(walk.stage);
    return walk.outcome;
}

/* The holder of a lock makes only system calls, so waiting for one needs no progress. */
static int lock_range(const struct disk *disk, short type, struct extent extent) {
    struct flock lock = {.l_type = type,
                         .l_start = (off_t)extent.start,
                         .l_len = (off_t)(extent.end - extent.start)};
    while (fcntl(disk->descriptor, F_OFD_SETLKW, &lock))
        if (errno != EINTR)
            return errno;
    return 0;
}

struct outcome disk_transfer(struct disk *disk, enum direction direction,
                             const struct hw_buffer *place, const struct hw_buffer *memory) {
    if (!disk->is_atomic || place->size == 0)
        return move(disk, direction, place, memory);

    struct extent extent = place_extent(place);
    pthread_mutex_lock(&disk->atomic_turn);
    struct outcome outcome = {0, lock_range(disk, direction == WRITE ? F_WRLCK : F_RDLCK, extent)};
    if (!outcome.error) {
        outcome = move(disk, direction, place, memory);
        int error = lock_range(disk, F_UNLCK, extent);
        outcome.error = outcome.error ? outcome.error : error;
    }
    pthread_mutex_unlock(&disk->atomic_turn);
    return outcome;
}

/* The deprecated collectives, as old programs use them. Ranks: 2 5 */
#include "pes.h"

#include <unistd.h>

enum { COUNT = 6000 };

static long sync_array[_SHMEM_REDUCE_SYNC_SIZE];
static int work[COUNT / 2 + _SHMEM_REDUCE_MIN_WRKDATA_SIZE];
static int source[COUNT], dest[COUNT];

static void fill(int *array, int value) {
    for (int i = 0; i < COUNT; i++)
        array[i] = value;
}

static bool is_filled(const int *array, int count, int value) {
    for (int i = 0; i < COUNT; i++)
        if (array[i] != (i < count ? value : -1))
            return false;
    return true;
}

static void in_place_and_alone(void) {
    long double *value = shmalloc(sizeof *value);
    long double *scratch = shmalloc(_SHMEM_REDUCE_MIN_WRKDATA_SIZE * sizeof *scratch);
    long double factorial = 1;
    for (int i = 1; i <= pes; i++)
        factorial *= i;
    *value = me + 1;
    shmem_longdouble_sum_to_all(value, value, 1, me, 0, 1, scratch, sync_array);
    CHECK(*value == me + 1);
    shmem_longdouble_prod_to_all(value, value, 1, 0, 0, pes, scratch, sync_array);
    CHECK(*value == factorial);
    fill(source, me);
    shmem_int_max_to_all(dest, source, COUNT, me, 0, 1, work, sync_array);
    CHECK(is_filled(dest, COUNT, me));
    shfree(scratch);
    shfree(value);
}

/* Odd PEs call too and are ignored. Buffers change just before and after each call, with no
 * barrier, and outsiders reach the next one while members still reduce. */
static void outsiders_and_reuse(void) {
    int members = (pes + 1) / 2;
    for (int round = 1; round <= 30; round++) {
        int count = round * COUNT / 30;
        if (round % 10 == me)
            usleep(2000);
        fill(dest, -1);
        fill(source, round << me / 2);
        shmem_int_sum_to_all(dest, source, count, 0, 1, members, work, sync_array);
        fill(source, -7);
        CHECK(is_filled(dest, me % 2 ? 0 : count, round * ((1 << members) - 1)));
    }
    fill(dest, -1);
    fill(source, ~(1 << me));
    if (me % 2 == 0)
        shmem_int_and_to_all(dest, source, COUNT, 0, 1, members, work, sync_array);
    shmem_barrier_all();
    CHECK(is_filled(dest, me % 2 ? 0 : COUNT, ~(0x5555 & ((1 << pes) - 1))));
}

/* The root is counted within the set, and its own destination stays as it was. */
static void broadcast_spares_root(void) {
    int members = (pes + 1) / 2, root = 2 * (members - 1);
    fill(dest, -1);
    fill(source, me);
    shmem_broadcast32(dest, source, COUNT, members - 1, 0, 1, members, sync_array);
    CHECK(is_filled(dest, me % 2 || me == root ? 0 : COUNT, root));
}

static void the_rest(void) {
    static int flag;
    int size = pes - 1;
    if (me == 0)
        return;
    shmem_p(&flag, 1, me % size + 1);
    shmem_barrier(1, 0, size, sync_array);
    CHECK_EQUAL(flag, 1);
    for (int i = 0; i < COUNT; i++)
        source[i] = 100 * me + i;
    shmem_fcollect32(dest, source, 1, 1, 0, size, sync_array);
    shmem_collect32(dest + 100, source, 2, 1, 0, size, sync_array);
    shmem_alltoall32(dest + 200, source, 1, 1, 0, size, sync_array);
    shmem_alltoalls32(dest + 300, source, 2, 3, 1, 1, 0, size, sync_array);
    shmem_sync(1, 0, size, sync_array);
    for (int i = 0; i < size; i++) {
        int first = 100 * (i + 1);
        CHECK(dest[i] == first && dest[101 + 2 * i] == first + 1);
        CHECK(dest[200 + i] == first + me - 1 && dest[300 + 2 * i] == first + 3 * (me - 1));
    }
}

/* It ends with no shmem_finalize, and with a put that only the implicit one completes. */
int main(void) {
    start_pes(0);
    start_pes(0);
    meet_pes();
    CHECK(_my_pe() == me && _num_pes() == pes);
    in_place_and_alone();
    outsiders_and_reuse();
    broadcast_spares_root();
    the_rest();
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++)
        CHECK_EQUAL(sync_array[i], SHMEM_SYNC_VALUE);
    shmem_put_nbi(work, source, COUNT / 2, next);
    return 0;
}

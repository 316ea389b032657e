/* Puts and gets of every shape, against a model of the next rank's segment. Ranks: 1 3 */
#include "ranks.h"

#include <gasnet_vis.h>

enum { AREA = 1 << 18, BLOCKS = 12, ANNOUNCE = GEX_AM_INDEX_BASE };

static char model[AREA], buffer[AREA];
static uint64_t state;

static void put(gex_TM_t tm, char *base, size_t at, size_t size, int way) {
    gex_Event_t events[2] = {0};
    if (way == 0) {
        gex_RMA_PutBlocking(tm, next, base + at, buffer, size, 0);
    } else if (way == 1) {
        events[0] = gex_RMA_PutNB(tm, next, base + at, buffer, size, GEX_EVENT_NOW, 0);
    } else if (way == 2) {
        events[0] = gex_RMA_PutNB(tm, next, base + at, buffer, size, &events[1], 0);
        gex_Event_Wait(events[1]);
    } else if (way == 3) {
        gex_RMA_PutNBI(tm, next, base + at, buffer, size, GEX_EVENT_GROUP, 0);
        gex_NBI_Wait(GEX_EC_LC, 0);
    } else {
        gex_NBI_BeginAccessRegion(0);
        gex_RMA_PutNBI(tm, next, base + at, buffer, size, GEX_EVENT_GROUP, 0);
        events[0] = gex_NBI_EndAccessRegion(0);
        gex_Event_Wait(gex_Event_QueryLeaf(events[0], GEX_EC_LC));
    }
    memset(buffer, 0, size); /* every way has finished with it */
    while (events[0] || events[1])
        gex_Event_WaitSome(events, 2, 0);
    gex_NBI_Wait(GEX_EC_PUT, 0);
}

static void get(gex_TM_t tm, char *base, size_t at, size_t size, int way) {
    if (way == 0) {
        gex_RMA_GetBlocking(tm, buffer, next, base + at, size, 0);
    } else if (way == 1) {
        gex_Event_t event = gex_RMA_GetNB(tm, buffer, next, base + at, size, 0);
        while (gex_Event_Test(event) != GASNET_OK)
            gasnet_AMPoll();
    } else {
        gex_RMA_GetNBI(tm, buffer, next, base + at, size, 0);
        GASNET_BLOCKUNTIL(gex_NBI_Test(GEX_EC_GET, 0) == GASNET_OK);
    }
    CHECK(memcmp(buffer, model + at, size) == 0);
}

static void contiguous(gex_TM_t tm) {
    char *base = segment_of(tm, next);
    memset(model, 0, sizeof model);
    for (int round = 0; round < 45; round++) {
        size_t size = random_size(&state, 17), at = random_below(&state, AREA - size);
        pattern_fill(buffer, size, (uint64_t)round);
        memcpy(model + at, buffer, size);
        put(tm, base, at, size, round % 5);
        get(tm, base, at / 2, size + at - at / 2, round % 3);
    }
    for (size_t size = 1; size <= sizeof(gex_RMA_Value_t); size++) {
        gex_RMA_Value_t value = random_next(&state);
        gex_Event_Wait(gex_RMA_PutNBVal(tm, next, base + size, value, size, 0));
        memcpy(model + size, &value, size);
        CHECK(gex_RMA_GetBlockingVal(tm, next, base + size, size, 0) ==
              (value & UINT64_MAX >> (64 - 8 * size)));
    }
    for (size_t size = 1; size <= 70; size++) {
        pattern_fill(buffer, size, size);
        memcpy(model + 50 * size, buffer, size);
        put(tm, base, 50 * size, size, 0);
    }
    get(tm, base, 0, AREA, 0);
}

static void vectors(void) {
    gex_Memvec_t far[BLOCKS], near = {buffer, 0};
    pattern_fill(buffer, AREA, random_next(&state));
    for (size_t i = 0; i < BLOCKS; i++) {
        size_t at = (i * 5 % BLOCKS) * 4096 + random_below(&state, 64),
               size = random_size(&state, 11);
        far[i] = (gex_Memvec_t){size ? theirs + at : NULL, size};
        memcpy(model + at, buffer + near.gex_len, size);
        near.gex_len += size;
    }
    gex_Event_Wait(gex_VIS_VectorPutNB(world, next, BLOCKS, far, 1, &near, 0));
    gex_Memvec_t copy = {buffer + AREA / 2, near.gex_len};
    size_t cut = random_below(&state, near.gex_len + 1);
    gex_Memvec_t pieces[] = {
        {copy.gex_addr, cut}, {NULL, 0}, {buffer + AREA / 2 + cut, near.gex_len - cut}};
    gex_VIS_VectorGetBlocking(world, COUNT_OF(pieces), pieces, next, BLOCKS, far, 0);
    CHECK(memcmp(copy.gex_addr, buffer, near.gex_len) == 0);

    void *scattered[] = {theirs + 900, theirs + 7, theirs + 300}, *whole = buffer;
    gex_VIS_IndexedPutNBI(world, next, 3, scattered, 50, 1, &whole, 150, 0);
    for (size_t i = 0; i < 3; i++)
        memcpy(model + ((char *)scattered[i] - theirs), buffer + 50 * i, 50);
    gex_NBI_Wait(GEX_EC_PUT, 0);
    gex_VIS_IndexedGetBlocking(world, 1, &copy.gex_addr, 150, next, 3, scattered, 50, 0);
    CHECK(memcmp(copy.gex_addr, buffer, 150) == 0);
}

/* A transposition, which a negative stride may also reflect. */
static void strides(size_t levels) {
    size_t size = 1 + random_size(&state, 5);
    size_t counts[] = {1 + random_below(&state, 20), levels > 1 ? 1 + random_below(&state, 20) : 1};
    ptrdiff_t packed[] = {(ptrdiff_t)size, (ptrdiff_t)(size * counts[0])};
    ptrdiff_t spread[] = {random_below(&state, 2) ? 1000 : -1000, 40};
    pattern_fill(buffer, AREA / 2, random_next(&state));
    for (ptrdiff_t i = 0; i < (ptrdiff_t)counts[0]; i++)
        for (ptrdiff_t j = 0; j < (ptrdiff_t)counts[1]; j++)
            memcpy(model + AREA / 2 + i * spread[0] + j * spread[1],
                   buffer + i * packed[0] + j * packed[1], size);
    gex_VIS_StridedPutBlocking(world, next, theirs + AREA / 2, spread, buffer, packed, size, counts,
                               levels, 0);
    gex_Event_Wait(gex_VIS_StridedGetNB(world, buffer + AREA / 2, packed, next, theirs + AREA / 2,
                                        spread, size, counts, levels, 0));
    CHECK(memcmp(buffer + AREA / 2, buffer, size * counts[0] * counts[1]) == 0);
}

/* Boxes of short rows, from a single block to more rows than would be worth a layout. */
static void short_rows(void) {
    size_t size = 1 + random_below(&state, 70);
    size_t counts[] = {1 + random_size(&state, 3), 1 + random_size(&state, 6), 2};
    size_t levels = 1 + random_below(&state, 3), total = size;
    ptrdiff_t packed[3], spread[3];
    for (size_t level = 0; level < 3; level++) {
        counts[level] = level < levels ? counts[level] : 1;
        packed[level] = (ptrdiff_t)total;
        spread[level] = (level ? spread[level - 1] * (ptrdiff_t)counts[level - 1] : packed[0]) + 3;
        total *= counts[level];
    }
    pattern_fill(buffer, total, random_next(&state));
    for (size_t block = 0; block < total / size; block++) {
        size_t at = 0;
        for (size_t level = 0, rest = block; level < 3; rest /= counts[level++])
            at += rest % counts[level] * (size_t)spread[level];
        memcpy(model + at, buffer + block * size, size);
    }
    gex_VIS_StridedPutBlocking(world, next, theirs, spread, buffer, packed, size, counts, levels,
                               0);
    gex_VIS_StridedGetBlocking(world, buffer + AREA / 2, packed, next, theirs, spread, size, counts,
                               levels, 0);
    CHECK(memcmp(buffer + AREA / 2, buffer, total) == 0);
}

static bool was_announced;

static void on_announce(gex_Token_t token, void *payload, size_t size) {
    (void)token;
    CHECK(size == 4 && strcmp(payload, "put") == 0 && pattern_holds(mine + AREA, AREA, 9));
    was_announced = true;
}

static void announced_put(void) {
    pattern_fill(buffer, AREA, 9);
    gex_VIS_SetPeerCompletionHandler(ANNOUNCE, "put", 4, 0);
    gex_VIS_StridedPutBlocking(world, next, theirs + AREA, NULL, buffer, NULL, AREA, NULL, 0, 0);
    GASNET_BLOCKUNTIL(was_announced);
}

static void in_bulk(void) {
    enum { SIZE = GASNETI_BULK + 5 };
    static char data[SIZE];
    pattern_fill(data, SIZE, me);
    gex_RMA_PutBlocking(world, next, theirs + SEGMENT_SIZE - SIZE, data, SIZE, 0);
    memset(data, 0, SIZE);
    gex_RMA_GetBlocking(world, data, next, theirs + SEGMENT_SIZE - SIZE, SIZE, 0);
    CHECK(pattern_holds(data, SIZE, me));
}

/* With NULL, in memory that others can map; else in the program's own. */
static void further_endpoint(void *memory) {
    gex_EP_t further;
    gex_Segment_t segment;
    CHECK_OK(gex_EP_Create(&further, client, GEX_EP_CAPABILITY_RMA, 0));
    gex_TM_t pair = gex_TM_Pair(endpoint, gex_EP_QueryIndex(further));
    CHECK(gex_Segment_QueryBound(pair, me, NULL, NULL, NULL) != GASNET_OK);
    CHECK_OK(gex_Segment_Create(&segment, client, memory, AREA, GEX_MK_HOST, 0));
    CHECK_OK(gex_EP_BindSegment(further, segment, 0));
    CHECK_OK(gex_EP_PublishBoundSegment(world, &further, 1, 0));
    contiguous(pair);
    barrier();
    gex_Segment_Destroy(segment, 0);
    CHECK(gex_EP_QuerySegment(further) == GEX_SEGMENT_INVALID);
}

int main(void) {
    static char own_memory[AREA];
    gex_AM_Entry_t handler =
        HANDLER(ANNOUNCE, on_announce, GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REPLY, 0);
    join(&handler, 1);
    state = me;
    contiguous(world);
    for (size_t round = 0; round < 10; round++) {
        vectors();
        strides(1);
        strides(2);
        short_rows();
        short_rows();
    }
    get(world, theirs, 0, AREA, 0);
    announced_put();
    in_bulk();
    further_endpoint(NULL);
    further_endpoint(own_memory);
    return 0;
}

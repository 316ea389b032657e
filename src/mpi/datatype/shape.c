/* The standard's rules for the size and bounds of a type map. */
#include "mpi/datatype/shape.h"

#include <string.h>

/* Offsets stay this far from overflow, so that any two can be added or subtracted. */
HW_INLINE bool is_offset(wide value) {
    const MPI_Aint limit = (MPI_Aint)1 << 62, narrow = (MPI_Aint)value;
    return narrow == value && -limit < narrow && narrow < limit;
}

/* Returns whether the sum is an offset. */
HW_INLINE bool add_offsets(MPI_Aint a, MPI_Aint b, MPI_Aint *sum) {
    return !__builtin_add_overflow(a, b, sum) && is_offset(*sum);
}

static void lower_to(struct bound *bound, MPI_Aint at) {
    if (!bound->known || at < bound->at)
        *bound = (struct bound){true, at};
}

static void raise_to(struct bound *bound, MPI_Aint at) {
    if (!bound->known || at > bound->at)
        *bound = (struct bound){true, at};
}

/* Counts in items whose origins lie from `low` to `high`. Returns whether they have bytes to place.
 */
HW_INLINE bool count_items(struct shape *shape, const struct datatype *type, wide count, wide low,
                           wide high) {
    MPI_Aint lb, ub, true_lb, true_ub, added, size;
    if (shape->too_large || !is_offset(low) || !is_offset(high) ||
        (type->size && count > PTRDIFF_MAX) ||
        __builtin_mul_overflow((MPI_Aint)count, (MPI_Aint)type->size, &added) ||
        __builtin_add_overflow((MPI_Aint)shape->size, added, &size) ||
        !add_offsets((MPI_Aint)low, type->lb, &lb) ||
        !add_offsets((MPI_Aint)high, type->lb + type->extent, &ub) ||
        !add_offsets((MPI_Aint)low, type->layout->low, &true_lb) ||
        !add_offsets((MPI_Aint)high, type->layout->high, &true_ub)) {
        shape->too_large = true;
        return false;
    }

    lower_to(&shape->lb, lb);
    raise_to(&shape->ub, ub);
    if (type->fixed_lb)
        lower_to(&shape->fixed_lb, lb);
    if (type->fixed_ub)
        raise_to(&shape->fixed_ub, ub);
    if (type->size == 0)
        return false;
    shape->basic = shape->size == 0 || shape->basic == type->basic ? type->basic : NULL;
    shape->size = (size_t)size;
    shape->elements += (size_t)count * type->elements;
    shape->external_size += (size_t)count * type->external_size;
    shape->alignment = hw_max(shape->alignment, type->alignment);
    return true;
}

static bool is_void(const struct datatype *type) {
    return type->size == 0 && !type->fixed_lb && !type->fixed_ub;
}

void shape_add(struct shape *shape, wide offset, const struct datatype *type, MPI_Count count,
               wide stride) {
    if (count == 0 || is_void(type))
        return;
    if (count == 1)
        stride = 0;
    shape->too_large |= !is_offset(offset) || !is_offset(stride);
    if (shape->too_large)
        return;
    wide last = offset + (wide)(count - 1) * (MPI_Aint)stride;
    if (count_items(shape, type, count, stride < 0 ? last : offset, stride < 0 ? offset : last))
        hw_layout_add(&shape->builder, (ptrdiff_t)offset, type->layout, (size_t)count,
                      (ptrdiff_t)stride);
}

/* Counts in the list's items. Returns whether they have bytes to place. */
HW_INLINE bool count_list(struct shape *shape, const struct datatype *type,
                          struct block_list list) {
    MPI_Aint extent = type->extent, low = PTRDIFF_MAX, high = PTRDIFF_MIN;
    wide items = 0;
    for (MPI_Count i = 0; i < list.count; i++) {
        MPI_Count length = number_at(list.lengths, list.varies ? i : 0);
        if (length == 0)
            continue;
        MPI_Aint first, reach, last;
        if (__builtin_mul_overflow(number_at(list.displacements, i), list.unit, &first) ||
            __builtin_mul_overflow(length - 1, extent, &reach) ||
            __builtin_add_overflow(first, reach, &last)) {
            shape->too_large = true;
            return false;
        }
        MPI_Aint lower = extent < 0 ? last : first, upper = extent < 0 ? first : last;
        low = lower < low ? lower : low;
        high = upper > high ? upper : high;
        items += (uint64_t)length;
    }
    return items && count_items(shape, type, items, low, high);
}

HW_INLINE void add_plain_list(struct shape *shape, size_t item_size, struct block_list list) {
    struct hw_block_writer writer = hw_blocks_open(&shape->builder, (size_t)list.count);
    for (MPI_Count i = 0; i < list.count; i++) {
        size_t length = (size_t)number_at(list.lengths, list.varies ? i : 0);
        if (length)
            hw_blocks_add(&writer, number_at(list.displacements, i) * list.unit,
                          length * item_size);
    }
    hw_blocks_close(&shape->builder, writer);
}

HW_INLINE void add_list(struct shape *shape, const struct datatype *type, struct block_list list) {
    if (is_void(type) || !count_list(shape, type, list))
        return;
    if (type->plain) {
        add_plain_list(shape, type->size, list);
        return;
    }
    hw_layout_reserve(&shape->builder, (size_t)list.count);
    for (MPI_Count i = 0; i < list.count; i++) {
        size_t length = (size_t)number_at(list.lengths, list.varies ? i : 0);
        if (length)
            hw_layout_add(&shape->builder, number_at(list.displacements, i) * list.unit,
                          type->layout, length, type->extent);
    }
}

/* Whether there are several blocks, which are alike and evenly spaced. */
HW_INLINE bool is_vector(struct block_list list, wide *step) {
    if (list.count < 2)
        return false;
    *step = (wide)number_at(list.displacements, 1) - number_at(list.displacements, 0);
    for (MPI_Count i = 1; i < list.count; i++)
        if ((wide)number_at(list.displacements, i) - number_at(list.displacements, i - 1) !=
                *step ||
            (list.varies && number_at(list.lengths, i) != number_at(list.lengths, 0)))
            return false;
    return true;
}

HW_INLINE int add_any_list(struct shape *shape, const struct datatype *type,
                           struct block_list list) {
    wide step;
    if (is_vector(list, &step))
        return shape_add_blocks(shape, (wide)number_at(list.displacements, 0) * list.unit, type,
                                number_at(list.lengths, 0), list.count, step * list.unit);
    add_list(shape, type, list);
    return MPI_SUCCESS;
}

int shape_add_list(struct shape *shape, const struct datatype *type, struct block_list list) {
    if (list.lengths.kind != INTEGERS || list.displacements.kind != INTEGERS)
        return add_any_list(shape, type, list);
    /* The commonest form gets loops that need not ask for each number's width. */
    list.lengths = INTS(list.lengths.values);
    list.displacements = INTS(list.displacements.values);
    return add_any_list(shape, type, list);
}

/* Blocks of a plain type need no type of their own. There are several, and none is empty. */
static void add_plain_blocks(struct shape *shape, wide offset, const struct datatype *type,
                             MPI_Count length, MPI_Count count, wide stride) {
    wide last = offset + (count - 1) * stride, reach = (wide)(length - 1) * type->extent;
    if (count_items(shape, type, (wide)count * length, stride < 0 ? last : offset,
                    (stride < 0 ? offset : last) + reach))
        hw_layout_add_column(&shape->builder, (ptrdiff_t)offset, (size_t)length * type->size,
                             (size_t)count, (ptrdiff_t)stride);
}

int shape_add_blocks(struct shape *shape, wide offset, const struct datatype *type,
                     MPI_Count length, MPI_Count count, wide stride) {
    if (count == 1) {
        shape_add(shape, offset, type, length, type->extent);
    } else if (type->plain && count && length && is_offset(offset) && is_offset(stride)) {
        add_plain_blocks(shape, offset, type, length, count, stride);
    } else if (length == 1) {
        shape_add(shape, offset, type, count, stride);
    } else {
        struct shape items = {0};
        struct datatype block;
        shape_add(&items, 0, type, length, type->extent);
        TRY(shape_finish(&items, &block));
        shape_add(shape, offset, &block, count, stride);
        hw_layout_release(block.layout);
    }
    return MPI_SUCCESS;
}

void shape_resize(struct shape *shape, wide lb, wide extent) {
    shape->too_large |= !is_offset(lb) || !is_offset(lb + extent);
    shape->fixed_lb = (struct bound){true, (MPI_Aint)lb};
    shape->fixed_ub = (struct bound){true, (MPI_Aint)(lb + extent)};
}

static MPI_Aint lower_bound(const struct shape *shape) {
    return shape->fixed_lb.known ? shape->fixed_lb.at : shape->lb.at;
}

static MPI_Aint upper_bound(const struct shape *shape) {
    if (shape->fixed_ub.known)
        return shape->fixed_ub.at;
    return shape->size ? shape->ub.at : 0;
}

void shape_pad(struct shape *shape) {
    if (shape->size && !shape->too_large)
        shape->ub.at += (MPI_Aint)((size_t)(lower_bound(shape) - shape->ub.at) % shape->alignment);
}

int shape_finish(struct shape *shape, struct datatype *type) {
    if (shape->too_large) {
        hw_layout_release(hw_layout_finish(&shape->builder, 0));
        return FAIL(NULL, MPI_ERR_ARG, "the datatype would be larger than any address space");
    }
    MPI_Aint extent = upper_bound(shape) - lower_bound(shape);
    *type = (struct datatype){
        .size = shape->size,
        .lb = lower_bound(shape),
        .extent = extent,
        .layout = hw_layout_finish(&shape->builder, extent),
        .basic = shape->basic,
        .elements = shape->elements,
        .external_size = shape->external_size,
        .alignment = shape->alignment,
        .fixed_lb = shape->fixed_lb.known,
        .fixed_ub = shape->fixed_ub.known,
    };
    *shape = (struct shape){0};
    return MPI_SUCCESS;
}

static size_t argument_size(const struct argument *argument) {
    return (size_t)argument->length * number_size(argument->numbers.kind);
}

/* Copies the numbers of one kind to `place`, and returns their end. */
HW_INLINE char *record(struct recipe *recipe, const struct ingredients *from, enum number_kind kind,
                       char *place) {
    char *end = place;
    for (size_t i = 0; i < from->argument_count; i++) {
        const struct argument *argument = &from->arguments[i];
        if (argument->numbers.kind != kind)
            continue;
        if (argument->length == 1)
            memcpy(end, argument->numbers.values, number_size(kind));
        else if (argument->length)
            memcpy(end, argument->numbers.values, argument_size(argument));
        end += argument_size(argument);
    }
    recipe->numbers[kind] = place;
    recipe->lengths[kind] = (size_t)(end - place) / number_size(kind);
    return end;
}

int datatype_create(struct shape *shape, const struct ingredients *from, struct datatype **type) {
    struct datatype *old = from->old;
    size_t field_count = old ? 1 : from->field_count;
    size_t size = sizeof(struct datatype) + field_count * sizeof(struct field);
    unsigned kinds = 0;
    for (size_t i = 0; i < from->argument_count; i++) {
        size += argument_size(&from->arguments[i]);
        kinds |= 1U << from->arguments[i].numbers.kind;
    }
    struct datatype *made = hw_allocate(size);
    int error = shape_finish(shape, made);
    if (error) {
        free(made);
        return error;
    }
    made->fields = (struct field *)(made + 1);
    made->field_count = field_count;
    if (old) {
        made->fields[0] = (struct field){old, old->size ? made->size / old->size : 0};
        datatype_hold(old);
    }
    made->recipe.combiner = from->combiner;
    /* The wide ones come first, so that all are aligned. */
    char *place = (char *)(made->fields + field_count);
    if (kinds & 1U << LARGE_COUNTS)
        place = record(&made->recipe, from, LARGE_COUNTS, place);
    if (kinds & 1U << ADDRESSES)
        place = record(&made->recipe, from, ADDRESSES, place);
    record(&made->recipe, from, INTEGERS, place);
    atomic_init(&made->users_handles, 1);
    object_create(&made->object, KIND_DATATYPE);
    *type = made;
    return MPI_SUCCESS;
}

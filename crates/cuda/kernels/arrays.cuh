// Prefix sums, and copies between layouts.

// The numbers that one thread sums. prefix_sums.rs has the same constant, and the algorithm.
constexpr u32 GROUP_SIZE = 32;

KERNEL sum_groups(const u64 *numbers, u64 count, u64 *sums) {
    u64 first = GROUP_SIZE * thread_number(), sum = 0;
    if (first >= count) return;
    for (u64 i = first; i < min_of(first + GROUP_SIZE, count); i++) sum += numbers[i];
    sums[thread_number()] = sum;
}

// Replaces each number with the sum of all before it. `starts` has that sum for the first number of
// each group, or is null if there is only one group.
KERNEL spread_groups(u64 *numbers, u64 count, const u64 *starts) {
    u64 first = GROUP_SIZE * thread_number();
    if (first >= count) return;
    u64 sum = starts ? starts[thread_number()] : 0;
    for (u64 i = first; i < min_of(first + GROUP_SIZE, count); i++) {
        u64 number = numbers[i];
        numbers[i] = sum;
        sum += number;
    }
}

// A "part" is a real number, or half of a complex one. `StridedCopy` in copy.rs mirrors this.
struct StridedCopy {
    u64 part_count, part_size;
    // The axes go from the fastest to the slowest, and the strides are in bytes.
    u64 shape[6];
    i64 from_strides[6], to_strides[6];
};

// Each thread copies one part.
KERNEL copy_strided(const StridedCopy copy, const u8 *from, u8 *to) {
    u64 rest = thread_number();
    if (rest >= copy.part_count) return;
    EACH(axis, 6) if (rest) {
        i64 index = rest % copy.shape[axis];
        rest /= copy.shape[axis];
        from += index * copy.from_strides[axis];
        to += index * copy.to_strides[axis];
    }
    switch (copy.part_size) {
    case 1: *to = *from; break;
    case 2: *reinterpret_cast<u16 *>(to) = *reinterpret_cast<const u16 *>(from); break;
    case 4: *reinterpret_cast<u32 *>(to) = *reinterpret_cast<const u32 *>(from); break;
    default: *reinterpret_cast<u64 *>(to) = *reinterpret_cast<const u64 *>(from);
    }
}

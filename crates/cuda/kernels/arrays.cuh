// Prefix sums, and copies between layouts.

// The numbers that one thread sums. codec.rs has the same.
constexpr u32 GROUP = 32;

KERNEL sum_groups(const u64 *numbers, u64 count, u64 *sums) {
    u64 first = GROUP * thread_number(), sum = 0;
    if (first >= count) return;
    for (u64 i = first; i < least(first + GROUP, count); i++) sum += numbers[i];
    sums[thread_number()] = sum;
}

// Replaces each number with the sum of all before it, given that for each group or null for one.
KERNEL spread_groups(u64 *numbers, u64 count, const u64 *starts) {
    u64 first = GROUP * thread_number();
    if (first >= count) return;
    u64 sum = starts ? starts[thread_number()] : 0;
    for (u64 i = first; i < least(first + GROUP, count); i++) {
        u64 own = numbers[i];
        numbers[i] = sum;
        sum += own;
    }
}

// Axes from the fastest, with strides in bytes. `Transfer` in array.rs mirrors it.
struct Transfer {
    u64 count, item_size, shape[6];
    i64 from[6], to[6];
};

KERNEL copy_strided(const Transfer transfer, const u8 *from, u8 *to) {
    u64 rest = thread_number();
    if (rest >= transfer.count) return;
    EACH(axis, 6) if (rest) {
        i64 at = rest % transfer.shape[axis];
        rest /= transfer.shape[axis];
        from += at * transfer.from[axis];
        to += at * transfer.to[axis];
    }
    switch (transfer.item_size) {
    case 1: *to = *from; break;
    case 2: *reinterpret_cast<u16 *>(to) = *reinterpret_cast<const u16 *>(from); break;
    case 4: *reinterpret_cast<u32 *>(to) = *reinterpret_cast<const u32 *>(from); break;
    default: *reinterpret_cast<u64 *>(to) = *reinterpret_cast<const u64 *>(from);
    }
}

// `make ptx` generates this file from crates/zfp/src/order.rs.

INLINE u32 coefficient_order(u32 rank, u32 place) {
    constexpr u8 RANKS_IN_TURN[] = {
        0, 1, 2, 3, 0, 1, 4, 5, 2, 8, 6, 9, 3, 12, 10, 7, 13, 11, 14, 15, 0,
        1, 4, 16, 20, 17, 5, 2, 8, 32, 21, 6, 18, 24, 9, 33, 36, 3, 12, 48, 22, 25,
        37, 40, 34, 10, 7, 19, 28, 13, 49, 52, 41, 38, 26, 23, 29, 53, 11, 35, 44, 14, 50,
        56, 42, 27, 39, 45, 30, 54, 57, 60, 51, 15, 43, 46, 58, 61, 55, 31, 62, 59, 47, 63,
    };
    return RANKS_IN_TURN[(rank == 1 ? 0 : rank == 2 ? 4 : 20) + place];
}

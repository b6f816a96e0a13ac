// All that a translated kernel sees. It includes nothing, so that a kernel builds quickly.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef unsigned __int128 u128;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long long s64;
typedef __int128 s128;
typedef float f32;
typedef double f64;

typedef union {
  u8 u8; u16 u16; u32 u32; u64 u64;
  s8 s8; s16 s16; s32 s32; s64 s64;
  f32 f32; f64 f64;
} Register;

typedef enum { GENERIC, GLOBAL, CONST, SHARED, LOCAL } Space;

// A variable that the PTX declares. The list of them ends with a size of 0.
typedef struct { Space space; u32 size, alignment; void *initial; } Variable;

// Addresses are not the host's. Variable i lies alone in the middle of window i + 1, which leaves
// its address within 32 bits, and is aligned no better than it asks to be.
#define VARIABLE_WINDOW_BITS 24
#define VARIABLE_ADDRESS(i, alignment) \
  (((2ull * (i) + 3) << (VARIABLE_WINDOW_BITS - 1)) + (alignment))

typedef struct { u32 tid[3], ntid[3], ctaid[3], nctaid[3], thread; } Position;
extern Position emu_position;

// Wherever a function takes a line, it is the PTX line to report.
_Noreturn void emu_fault(int line, const char *format, ...);

void *emu_load(Space space, u64 address, u32 size, int line);
void emu_store(Space space, u64 address, u32 size, const void *value, int line);
void *emu_atomic(Space space, u64 address, u32 size, int line);

typedef enum { UP, DOWN, BFLY, IDX } Shuffle;
void emu_block_barrier(int line);
void emu_warp_barrier(u32 mask, int line);
u32 emu_ballot(u32 predicate, u32 mask, int line);
// The value in the low half; in the high half, whether the source lane was in range.
u64 emu_shuffle(Shuffle mode, u32 value, u32 lane, u32 bounds, u32 mask, int line);

typedef enum { RN, RZ, RM, RP } Rounding;
void emu_set_rounding(Rounding mode);
f32 emu_from_f16(u16 bits), emu_from_bf16(u16 bits), emu_flush_f32(f32 x);
u16 emu_to_f16(long double x), emu_to_bf16(long double x);
f64 emu_flush_f64(f64 x), emu_min(f64 a, f64 b), emu_max(f64 a, f64 b), emu_saturate(f64 x);
u64 emu_to_integer(f64 x, int bits, int is_signed, int source_bits);
u64 emu_extract_field(u64 a, u8 start, u8 length, int bits, int is_signed);
u64 emu_insert_field(u64 field, u64 into, u8 start, u8 length, int bits);
u64 emu_reverse_bits(u64 a, int bits);
u32 emu_permute_bytes(u32 a, u32 b, u32 selector), emu_logic3(u32 a, u32 b, u32 c, u8 table);

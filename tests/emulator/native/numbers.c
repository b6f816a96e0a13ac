// The instructions that C has no operator for.
#include <fenv.h>
#include <float.h>
#include <math.h>

#include "kernel.h"

void emu_set_rounding(Rounding mode) {
  static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  fesetround(modes[mode]);
}

f32 emu_from_bf16(u16 bits) { return (Register){.u32 = (u32)bits << 16}.f32; }

f32 emu_from_f16(u16 bits) {
  u32 sign = (u32)(bits & 0x8000) << 16, rest = (u32)(bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00) return (Register){.u32 = sign | rest | 0x7f800000}.f32;
  return (Register){.u32 = sign | rest}.f32 * 0x1p112f;  // the difference between the biases
}

// Rounds once, in the current mode, to a 16-bit format with this many stored fraction bits.
static u16 narrow(long double x, int fraction_bits) {
  int bias = (1 << (14 - fraction_bits)) - 1, lowest = 1 - bias;
  u32 sign = signbit(x) ? 0x8000 : 0, infinity = (2 * bias + 1) << fraction_bits;
  if (isnan(x)) return 0x7fff;
  if (isinf(x)) return sign | infinity;
  int exponent = x == 0 ? lowest : ilogbl(x);
  if (exponent < lowest) exponent = lowest;
  // The leading 1 of a normal number, and any carry, add themselves to the exponent.
  u32 steps = fabsl(rintl(scalbnl(x, fraction_bits - exponent)));
  u32 magnitude = ((exponent - lowest) << fraction_bits) + steps;
  if (magnitude < infinity) return sign | magnitude;
  int mode = fegetround();
  int overflows = mode == FE_TONEAREST || mode == (sign ? FE_DOWNWARD : FE_UPWARD);
  return sign | (overflows ? infinity : infinity - 1);
}

u16 emu_to_f16(long double x) { return narrow(x, 10); }
u16 emu_to_bf16(long double x) { return narrow(x, 7); }

f32 emu_flush_f32(f32 x) { return fabsf(x) < FLT_MIN ? copysignf(0, x) : x; }
f64 emu_flush_f64(f64 x) { return fabs(x) < DBL_MIN ? copysign(0, x) : x; }
f64 emu_saturate(f64 x) { return x > 1 ? 1 : x > 0 ? x : 0; }

// A number beats a NaN, and -0 is less than +0.
f64 emu_min(f64 a, f64 b) { return isnan(b) || a < b || (a == b && signbit(a)) ? a : b; }
f64 emu_max(f64 a, f64 b) { return isnan(b) || a > b || (a == b && !signbit(a)) ? a : b; }

// Saturates. A NaN gives 0, or just the top bit if either type has 64 bits.
u64 emu_to_integer(f64 x, int bits, int is_signed, int source_bits) {
  s128 end = (s128)1 << (bits - is_signed), lowest = is_signed ? -end : 0;
  if (isnan(x)) return bits < 64 && source_bits < 64 ? 0 : is_signed ? lowest : end / 2;
  return x >= (f64)end ? end - 1 : x <= (f64)lowest ? lowest : (s128)x;
}

u64 emu_extract_field(u64 a, u8 start, u8 length, int bits, int is_signed) {
  int top = start + length < bits ? start + length - 1 : bits - 1;
  u64 fill = is_signed && length && (a >> top & 1), field = 0;
  for (int i = 0; i < bits; i++)
    field |= (i < length && start + i < bits ? a >> (start + i) & 1 : fill) << i;
  return field;
}

u64 emu_insert_field(u64 field, u64 into, u8 start, u8 length, int bits) {
  if (start >= bits) return into;
  u64 mask = (length < 64 ? (1ull << length) - 1 : ~0ull) << start;
  return (into & ~mask) | (field << start & mask);
}

u64 emu_reverse_bits(u64 a, int bits) {
  u64 reversed = 0;
  for (int i = 0; i < bits; i++) reversed = reversed << 1 | (a >> i & 1);
  return reversed;
}

u32 emu_permute_bytes(u32 a, u32 b, u32 selector) {
  u32 result = 0;
  for (int i = 0; i < 4; i++, selector >>= 4) {
    u8 byte = ((u64)b << 32 | a) >> 8 * (selector & 7);
    if (selector & 8) byte = byte & 0x80 ? 0xff : 0;
    result |= (u32)byte << 8 * i;
  }
  return result;
}

u32 emu_logic3(u32 a, u32 b, u32 c, u8 table) {
  u32 result = 0;
  for (int row = 0; row < 8; row++)
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

// Checked memory. Each allocation has a window of addresses to itself, which is never reused, so
// an address says what it was meant for even when it is far out of bounds or long since freed.
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

enum { ALLOCATION_WINDOW_BITS = 38, VARIABLE_WINDOWS = 1 << (32 - VARIABLE_WINDOW_BITS) };
enum { POISON = 0xff };  // a NaN in every floating-point type

// When, and by which thread of the block, in one word. 0 is never.
typedef u32 Access;

// The accesses in this launch that a later one could race with. A writer can be at most one of
// two readers, so two stand for any number.
typedef struct { Access write, read, other_read; } History;

typedef struct Region {
  Space space;
  int device;
  u64 address, size;
  u8 *data;               // NULL once freed; for local memory, one copy for each thread
  History *history;       // one for each granule, made at the first access of a launch
  int granule_bits;       // as coarse as the accesses so far allow
  struct Region *next;    // among those that have a history
} Region;

static Region variables[VARIABLE_WINDOWS], *allocations, *touched;
static u64 allocation_count = 1, capacity;
static u32 variable_count, block_threads;
static int current_device;
static const char *const space_names[] = {"generic", "global", "constant", "shared", "local"};

u64 emu_map(void *data, u64 size, int device) {
  if (allocation_count >= capacity) {
    capacity = 2 * allocation_count;
    allocations = realloc(allocations, capacity * sizeof *allocations);
  }
  // Aligned to 256 bytes, as the driver promises, and to no more.
  u64 address = ((2 * allocation_count + 1) << (ALLOCATION_WINDOW_BITS - 1)) + 256;
  allocations[allocation_count++] = (Region){GLOBAL, device, address, size, data};
  return address;
}

void emu_unmap(u64 address) { allocations[address >> ALLOCATION_WINDOW_BITS].data = NULL; }

static Region *region_at(u64 address) {
  u64 window = address >> ALLOCATION_WINDOW_BITS;
  if (window) return window < allocation_count ? &allocations[window] : NULL;
  window = address >> VARIABLE_WINDOW_BITS;
  return window && window <= variable_count ? &variables[window] : NULL;
}

static const char *objection(const Region *region, u64 address, u64 size, int device) {
  if (!region) return "invalid address";
  if (!region->data) return "use after free";
  if (region->device != device) return "memory of another device";
  u64 offset = address - region->address;
  return offset > region->size || size > region->size - offset ? "out of bounds" : NULL;
}

// For copies and cuBLAS: finds the bytes on the host, or returns what is wrong.
const char *emu_resolve(u64 address, u64 size, int device, void **data) {
  Region *region = region_at(address);
  const char *problem = objection(region, address, size, device);
  if (!problem) *data = region->data + (address - region->address);
  return problem;
}

static Region *checked(Space space, u64 address, u32 size, const char *verb, int line) {
  Region *region = region_at(address);
  const char *problem = objection(region, address, size, current_device);
  if (!region) emu_fault(line, "%s: %s at %#llx", problem, verb, address);
  if (!problem && address & (size - 1)) problem = "misaligned";
  if (!problem && space != GENERIC && space != region->space) problem = "wrong address space";
  if (problem)
    emu_fault(line, "%s: %u-byte %s at offset %lld of %llu bytes of %s memory", problem, size, verb,
              (s64)(address - region->address), region->size, space_names[region->space]);
  return region;
}

static u8 *bytes_at(const Region *region, u64 offset) {
  return region->data + offset + (region->space == LOCAL ? emu_position.thread * region->size : 0);
}

// The history of the first granule of an access, after splitting the granules to fit it.
static History *history_at(Region *region, u64 offset, u32 size, int line) {
  int bits = __builtin_ctzll(offset | size);
  if (!region->history || bits < region->granule_bits) {
    u64 count = (region->size >> bits) + 1;
    History *coarse = region->history, *fine = calloc(count, sizeof *fine);
    if (!fine) emu_fault(line, "the host has no memory left to check for races");
    if (coarse) {
      for (u64 i = 0; i < count; i++) {
        History *old = &coarse[i >> (region->granule_bits - bits)];
        if (old->write || old->read) fine[i] = *old;  // leaves untouched pages unmapped
      }
      free(coarse);
    } else {
      region->next = touched;
      touched = region;
    }
    region->history = fine;
    region->granule_bits = bits;
  }
  return region->history + (offset >> region->granule_bits);
}

static Access this_access(void) { return emu_clock.now << THREAD_BITS | emu_position.thread; }

// Whether nothing makes an earlier access happen before the running thread's.
static int unordered(Access earlier, Space space) {
  u32 time = earlier >> THREAD_BITS, thread = earlier % MAX_THREADS;
  if (time < emu_clock.block_start) return earlier && space == GLOBAL;
  if (time < emu_clock.block_barrier || thread == emu_position.thread) return 0;
  u32 warp = thread / WARP_SIZE;
  return warp != emu_position.thread / WARP_SIZE || time >= emu_clock.warp_barrier[warp];
}

static void forbid_race(Access earlier, const char *kind, const Region *region, u64 offset, int line) {
  if (unordered(earlier, region->space))
    emu_fault(line, "race in %s memory: %s by thread %u of %s block, at offset %llu",
              space_names[region->space], kind, earlier % MAX_THREADS,
              earlier >> THREAD_BITS < emu_clock.block_start ? "another" : "this", offset);
}

static int is_shared_by_threads(const Region *region) {
  return region->space == GLOBAL || region->space == SHARED;
}

void *emu_load(Space space, u64 address, u32 size, int line) {
  Region *region = checked(space, address, size, "load", line);
  u64 offset = address - region->address;
  if (is_shared_by_threads(region)) {
    History *history = history_at(region, offset, size, line);
    for (History *end = history + (size >> region->granule_bits); history < end; history++) {
      forbid_race(history->write, "read after a write", region, offset, line);
      if (region->space == SHARED && history->write >> THREAD_BITS < emu_clock.block_start)
        emu_fault(line, "uninitialised shared memory is read at offset %llu", offset);
      if (unordered(history->read, region->space)) history->other_read = this_access();
      else history->read = this_access();
    }
  }
  return bytes_at(region, offset);
}

void emu_store(Space space, u64 address, u32 size, const void *value, int line) {
  Region *region = checked(space, address, size, "store", line);
  u64 offset = address - region->address;
  u8 *bytes = bytes_at(region, offset);
  if (region->space == CONST) emu_fault(line, "store to constant memory");
  if (is_shared_by_threads(region)) {
    // Threads that raise one flag all write the same value, and any order gives the same result.
    int changes = memcmp(bytes, value, size);
    History *history = history_at(region, offset, size, line);
    for (History *end = history + (size >> region->granule_bits); history < end; history++) {
      forbid_race(history->read, "write after a read", region, offset, line);
      forbid_race(history->other_read, "write after a read", region, offset, line);
      if (changes) forbid_race(history->write, "write after a write", region, offset, line);
      if (!unordered(history->write, region->space)) history->write = this_access();
    }
  }
  memcpy(bytes, value, size);
}

// An atomic is checked against the plain accesses before it, but leaves no history of its own.
void *emu_atomic(Space space, u64 address, u32 size, int line) {
  Region *region = checked(space, address, size, "atomic", line);
  u64 offset = address - region->address;
  History *history = history_at(region, offset, size, line);
  forbid_race(history->write, "atomic after a write", region, offset, line);
  return bytes_at(region, offset);
}

void emu_begin_launch(int device, const Variable *declared, u32 threads) {
  current_device = device;
  block_threads = threads;
  for (variable_count = 0; declared->size; declared++) {
    u64 address = VARIABLE_ADDRESS(variable_count, declared->alignment);
    u64 copies = declared->space == LOCAL ? threads : 1;
    u8 *data = declared->initial ? declared->initial : malloc(copies * declared->size);
    variables[++variable_count] = (Region){declared->space, device, address, declared->size, data};
  }
}

void emu_begin_block(void) {
  for (Region *region = variables + 1; region <= variables + variable_count; region++) {
    if (region->space == SHARED) memset(region->data, POISON, region->size);
    if (region->space == LOCAL) memset(region->data, POISON, region->size * block_threads);
  }
}

void emu_end_launch(void) {
  for (; touched; touched = touched->next) {
    free(touched->history);
    touched->history = NULL;
  }
  for (; variable_count; variable_count--) {
    Region *region = &variables[variable_count];
    if (region->space == SHARED || region->space == LOCAL) free(region->data);
  }
}

// Runs a grid, one block after another. Each thread of a block is a fiber that runs until it must
// wait for others. Nothing here is reentrant: the caller holds the GIL.
#undef _FORTIFY_SOURCE  // it forbids jumps between stacks
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "runtime.h"

enum { STACK_BYTES = 1 << 20, GUARD_BYTES = 1 << 16, LAST_TIME = (1 << (32 - THREAD_BITS)) - 1 };

typedef enum { NEW, READY, AT_BLOCK_BARRIER, AT_WARP_BARRIER, AT_EXCHANGE, FINISHED } State;

// Switching by _longjmp avoids the system call that swapcontext makes.
typedef struct {
  State state;
  int line;
  u32 mask, offered, delivered, present, tid[3];
  jmp_buf start, resume;
} Thread;

Position emu_position;
Clock emu_clock;

static Thread threads[MAX_THREADS], *running;
static u32 thread_count, fiber_count;
static jmp_buf scheduler, abandon;
static void (*kernel)(u8 **);
static u8 **arguments;
static char report[512];

void emu_fault(int line, const char *format, ...) {
  char what[256];
  va_list values;
  va_start(values, format);
  vsnprintf(what, sizeof what, format, values);
  va_end(values);
  const u32 *block = emu_position.ctaid;
  snprintf(report, sizeof report, "%s; PTX line %d, block (%u, %u, %u), thread %u", what, line,
           block[0], block[1], block[2], emu_position.thread);
  _longjmp(abandon, 1);
}

static void fiber(void) {
  if (_setjmp(running->start)) {
    kernel(arguments);
    running->state = FINISHED;
  }
  _longjmp(scheduler, 1);
}

static void create_fiber(Thread *thread) {
  u8 *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) emu_fault(0, "the host has no memory left for a thread's stack");
  mprotect(stack, GUARD_BYTES, PROT_NONE);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
  context.uc_link = NULL;
  makecontext(&context, fiber, 0);
  running = thread;
  if (!_setjmp(scheduler)) setcontext(&context);
}

static void select_thread(u32 index) {
  running = &threads[index];
  emu_position.thread = index;
  memcpy(emu_position.tid, running->tid, sizeof running->tid);
}

static void run_thread(u32 index) {
  select_thread(index);
  if (!_setjmp(scheduler)) _longjmp(running->state == NEW ? running->start : running->resume, 1);
}

static void wait_at(State state, int line) {
  running->state = state;
  running->line = line;
  if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
}

static u32 tick(void) {
  if (emu_clock.now == LAST_TIME) emu_fault(0, "too many blocks and barriers to emulate");
  return ++emu_clock.now;
}

void emu_block_barrier(int line) { wait_at(AT_BLOCK_BARRIER, line); }

// Returns the first thread of the warp.
static Thread *meet_warp(State state, u32 value, u32 mask, int line) {
  u32 lane = emu_position.thread % WARP_SIZE;
  if (!(mask >> lane & 1)) emu_fault(line, "a lane is missing from its own member mask");
  running->offered = value;
  running->mask = mask;
  wait_at(state, line);
  return running - lane;
}

void emu_warp_barrier(u32 mask, int line) { meet_warp(AT_WARP_BARRIER, 0, mask, line); }

u32 emu_ballot(u32 predicate, u32 mask, int line) {
  Thread *warp = meet_warp(AT_EXCHANGE, predicate, mask, line);
  u32 votes = 0;
  for (int lane = 0; lane < WARP_SIZE; lane++)
    if (running->present >> lane & 1) votes |= warp[lane].delivered << lane;
  return votes;
}

u64 emu_shuffle(Shuffle mode, u32 value, u32 operand, u32 bounds, u32 mask, int line) {
  Thread *warp = meet_warp(AT_EXCHANGE, value, mask, line);
  int lane = running - warp, step = operand % WARP_SIZE, segment = (bounds >> 8) % WARP_SIZE;
  int limit = (lane & segment) | (bounds % WARP_SIZE & ~segment);
  int source = mode == UP     ? lane - step
               : mode == DOWN ? lane + step
               : mode == BFLY ? lane ^ step
                              : (lane & segment) | (step & ~segment);
  u64 in_range = mode == UP ? source >= limit : source <= limit;
  if (!in_range) source = lane;
  // A lane that takes no part gives an undefined value, so poison it.
  return in_range << 32 | (running->present >> source & 1 ? warp[source].delivered : ~0u);
}

// Lets go the lanes that wait with this one, if all of them that are alive have arrived.
static int release_warp(u32 index) {
  State state = threads[index].state;
  u32 mask = threads[index].mask, first = index - index % WARP_SIZE, present = 0;
  Thread *warp = &threads[first];
  for (u32 lane = 0; lane < WARP_SIZE && first + lane < thread_count; lane++) {
    if (!(mask >> lane & 1) || warp[lane].state == FINISHED) continue;
    if (warp[lane].state != state || warp[lane].mask != mask) return 0;
    present |= 1u << lane;
  }
  for (u32 lane = 0; lane < WARP_SIZE; lane++) {
    if (!(present >> lane & 1)) continue;
    warp[lane].state = READY;
    warp[lane].present = present;
    warp[lane].delivered = warp[lane].offered;  // a lane may offer again before others have read
  }
  if (state == AT_WARP_BARRIER) emu_clock.warp_barrier[index / WARP_SIZE] = tick();
  return 1;
}

static int release_warps(void) {
  int released = 0;
  for (u32 i = 0; i < thread_count; i++)
    if (threads[i].state == AT_WARP_BARRIER || threads[i].state == AT_EXCHANGE)
      released |= release_warp(i);
  return released;
}

// Returns 0 if every thread has finished.
static int release_block(void) {
  int line = 0;
  for (u32 i = 0; i < thread_count; i++) {
    if (threads[i].state == FINISHED) continue;
    select_thread(i);
    if (running->state != AT_BLOCK_BARRIER)
      emu_fault(running->line, "deadlock: a warp operation waits for lanes that never come");
    if (line && line != running->line)
      emu_fault(running->line, "divergent barrier: other threads wait at line %d", line);
    line = running->line;
    running->state = READY;
  }
  if (line) emu_clock.block_barrier = tick();
  return line;
}

static void run_block(void) {
  emu_clock.block_start = emu_clock.block_barrier = tick();
  emu_begin_block();
  for (u32 i = 0; i < thread_count; i++) threads[i].state = NEW;
  do {
    for (u32 i = 0; i < thread_count; i++)
      if (threads[i].state == NEW || threads[i].state == READY) run_thread(i);
  } while (release_warps() || release_block());
}

static void run_grid(const u32 *grid, const u32 *block) {
  for (; fiber_count < thread_count; fiber_count++) create_fiber(&threads[fiber_count]);
  for (u32 i = 0; i < thread_count; i++) {
    u32 tid[] = {i % block[0], i / block[0] % block[1], i / block[0] / block[1]};
    memcpy(threads[i].tid, tid, sizeof tid);
  }
  u32 *at = emu_position.ctaid;
  for (at[2] = 0; at[2] < grid[2]; at[2]++)
    for (at[1] = 0; at[1] < grid[1]; at[1]++)
      for (at[0] = 0; at[0] < grid[0]; at[0]++) run_block();
}

// Returns NULL, or a description of the first fault.
const char *emu_launch(void (*entry)(u8 **), const Variable *variables, int device, const u32 *grid,
                       const u32 *block, u8 **parameters) {
  kernel = entry;
  arguments = parameters;
  thread_count = block[0] * block[1] * block[2];
  memcpy(emu_position.nctaid, grid, sizeof emu_position.nctaid);
  memcpy(emu_position.ntid, block, sizeof emu_position.ntid);
  emu_clock = (Clock){0};
  report[0] = 0;
  emu_begin_launch(device, variables, thread_count);
  if (!_setjmp(abandon)) run_grid(grid, block);
  emu_end_launch();
  return report[0] ? report : NULL;
}

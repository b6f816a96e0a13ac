// What the scheduler and the memory checker need from each other.
#pragma once
#include "kernel.h"

enum { WARP_SIZE = 32, THREAD_BITS = 10, MAX_THREADS = 1 << THREAD_BITS };

// Time advances at each barrier and each new block, and is 0 before a launch.
typedef struct { u32 now, block_start, block_barrier, warp_barrier[MAX_THREADS / WARP_SIZE]; } Clock;
extern Clock emu_clock;

void emu_begin_launch(int device, const Variable *variables, u32 threads);
void emu_begin_block(void);
void emu_end_launch(void);

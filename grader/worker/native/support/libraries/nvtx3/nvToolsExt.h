// NVTX's plain ranges and marks. They only label a profiler's timeline, so here they do nothing.
#pragma once

typedef unsigned long long nvtxRangeId_t;

static inline int nvtxRangePushA(const char *name) { return -2; }  // as with no profiler
static inline int nvtxRangePop(void) { return -2; }
static inline nvtxRangeId_t nvtxRangeStartA(const char *name) { return 0; }
static inline void nvtxRangeEnd(nvtxRangeId_t range) {}
static inline void nvtxMarkA(const char *name) {}

#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
#define nvtxMark nvtxMarkA

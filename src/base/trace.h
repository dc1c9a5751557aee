/* NVTX ranges, which show in Nsight Systems. Without NVTX's headers at build time they are nothing,
 * and with no profiler attached they cost a call and a test. */
#ifndef BASE_TRACE_H
#define BASE_TRACE_H

#ifdef GPUFERRY_NVTX
/* Ranges nest within a thread. */
void trace_begin(const char *name);
void trace_end(void);
#else
#define trace_begin(name) ((void)(name))
#define trace_end() ((void)0)
#endif

#endif

/* Affinity masks and the rate limits of jobs on Windows. No GPU's node is known here. */
#include "os/cpus.h"

#include "os/windows/win32.h"

#include <stdint.h>

/* A job's rate is in these parts of all the machine's processors. */
#define WHOLE_RATE 10000

/* A process that spans several groups of processors has no mask. */
void os_cpus_of_process(struct os_cpus *cpus)
{
    DWORD_PTR own = 0;
    DWORD_PTR of_system = 0;
    GROUP_AFFINITY thread = {0};
    *cpus = (struct os_cpus){0};
    GetProcessAffinityMask(GetCurrentProcess(), &own, &of_system);
    GetThreadGroupAffinity(GetCurrentThread(), &thread);
    cpus->words[thread.Group] = own;
    for (WORD group = 0; !own && group < GetActiveProcessorGroupCount(); group++)
        for (DWORD i = 0; i < GetActiveProcessorCount(group); i++)
            os_cpus_add(cpus, (size_t)64 * group + i);
}

/* OpenMP binds threads, which leaves the process's mask whole. */
bool os_cpus_add_openmp_places(struct os_cpus *cpus)
{
    (void)cpus;
    return false;
}

void os_cpus_prefer_node(struct os_cpus *cpus, int numa_node)
{
    (void)cpus;
    (void)numa_node;
}

/* A thread cannot leave its process's mask. */
void os_cpus_keep_permitted(struct os_cpus *cpus)
{
    struct os_cpus permitted;
    os_cpus_of_process(&permitted);
    os_cpus_intersect(cpus, &permitted);
}

/* Containers limit their processors in this way. */
size_t os_cpus_quota(void)
{
    JOBOBJECT_CPU_RATE_CONTROL_INFORMATION rate = {0};
    DWORD capped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
    QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &rate, sizeof rate, NULL);
    if ((rate.ControlFlags & capped) != capped)
        return SIZE_MAX;
    size_t all = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return (all * rate.CpuRate + WHOLE_RATE - 1) / WHOLE_RATE;
}

size_t os_cpus_current(void)
{
    PROCESSOR_NUMBER processor;
    GetCurrentProcessorNumberEx(&processor);
    return (size_t)64 * processor.Group + processor.Number;
}

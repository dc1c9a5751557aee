/* Puts the questions to the CUDA driver in a child process, under a deadline. */
#include "doctor/gather/posix/gathering.h"

#include "base/number.h"
#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Room for a reason on every pair of the most GPUs, and for a last line of our own. */
#define ANSWER_BYTES (2 * MIB)
#define LAST_LINE_BYTES 256
/* A process stuck inside the kernel outlives even SIGKILL, and is then left behind. */
#define DYING_NS (2 * OS_SECOND)

_Noreturn static void run_child(int channel, bool probe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A crash is one of the answers, and must leave no core file. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    /* Left behind, it must not hold open a pipe that the doctor's caller is reading. */
    channel = fcntl(channel, F_DUPFD, STDERR_FILENO + 1);
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    FILE *answers = fdopen(channel, "w");
    if (answers)
        ask_driver(answers, probe);
    _exit(answers ? 0 : 1);
}

/* Returns false if the child fell silent for too long. */
static bool listen_to_child(int channel, uint64_t patience_ns, char *answers, size_t *length)
{
    for (;;) {
        struct pollfd waiting = {.fd = channel, .events = POLLIN};
        int ready = poll(&waiting, 1, (int)(patience_ns / OS_MILLISECOND));
        if (ready == 0)
            return false;
        ssize_t count = ready < 0 ? -1 : read(channel, answers + *length, ANSWER_BYTES - *length);
        if (count > 0)
            *length += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return true;
    }
}

static int reap(pid_t child)
{
    int status = 0;
    uint64_t deadline_ns = os_clock_ns() + DYING_NS;
    while (waitpid(child, &status, WNOHANG) == 0 && os_clock_ns() < deadline_ns)
        os_clock_sleep_ns(OS_MILLISECOND);
    return status;
}

static size_t collect(pid_t child, int channel, uint64_t patience_ns, char *answers)
{
    size_t length = 0;
    bool ended = listen_to_child(channel, patience_ns, answers, &length);
    if (!ended)
        kill(child, SIGKILL);
    int status = reap(child);
    char *last = answers + length;
    last[0] = '\0';
    if (!ended)
        snprintf(last, LAST_LINE_BYTES, "\nfailed the driver gave no answer in %g s\n",
                 (double)patience_ns / (double)OS_SECOND);
    else if (WIFSIGNALED(status))
        snprintf(last, LAST_LINE_BYTES, "\nfailed the driver crashed its process (%s)\n",
                 strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        snprintf(last, LAST_LINE_BYTES, "\nfailed the driver ended its process with status %d\n",
                 WEXITSTATUS(status));
    return length + strlen(last);
}

static gfy_status cannot_start(int number)
{
    return error_set(GFY_ERROR_IO, "cannot start a process to ask the CUDA driver (%s)",
                     strerror(number));
}

static gfy_status ask_in_child(const struct gather_options *options, char *answers, size_t *length)
{
    int channel[2];
    if (pipe2(channel, O_CLOEXEC) != 0)
        return cannot_start(errno);
    fflush(NULL);
    pid_t child = fork();
    int number = errno;
    if (child == 0)
        run_child(channel[1], options->probe);
    close(channel[1]);
    if (child > 0)
        *length = collect(child, channel[0], options->patience_ns, answers);
    close(channel[0]);
    return child > 0 ? GFY_OK : cannot_start(number);
}

gfy_status gather_answers(const struct gather_options *options, char **answers, size_t *length)
{
    char *text = malloc(ANSWER_BYTES + LAST_LINE_BYTES);
    if (!text)
        return error_no_memory("the driver's answers");
    gfy_status status = ask_in_child(options, text, length);
    if (status == GFY_OK)
        *answers = text;
    else
        free(text);
    return status;
}

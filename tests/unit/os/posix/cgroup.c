/* CPU quotas, read from small trees shaped like the cgroup file system. */
#include "os/posix/cgroup.h"
#include "os/process.h"
#include "unit/cases.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define UNLIMITED SIZE_MAX

struct file {
    const char *path, *text;
};

static void write_file(const char *root, struct file file)
{
    char path[2 * OS_PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s", root, file.path);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *stream = fopen(path, "w");
    CHECK(stream);
    fputs(file.text, stream);
    CHECK_EQUAL(fclose(stream), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static size_t quota_in_tree(const char *membership, const struct file *files)
{
    char root[OS_PATH_BYTES];
    char path[2 * OS_PATH_BYTES];
    const char *temporary = os_process_variable("TMPDIR");
    snprintf(root, sizeof root, "%s/gpuferry-cgroup-XXXXXX", temporary ? temporary : "/tmp");
    CHECK(mkdtemp(root));
    if (membership)
        write_file(root, (struct file){"membership", membership});
    for (; files->path; files++)
        write_file(root, *files);
    snprintf(path, sizeof path, "%s/membership", root);
    size_t quota = cgroup_cpu_quota(path, root);
    CHECK_EQUAL(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    return quota;
}

#define QUOTA(membership, ...) quota_in_tree(membership, (struct file[]){__VA_ARGS__, {NULL, NULL}})

static void a_quota_is_rounded_down_to_whole_processors(void)
{
    CHECK_EQUAL(QUOTA("0::/job\n", {"job/cpu.max", "400000 100000\n"}), 4);
    CHECK_EQUAL(QUOTA("0::/job\n", {"job/cpu.max", "290000 100000\n"}), 2);
    CHECK_EQUAL(QUOTA("0::/job\n", {"job/cpu.max", "50000 100000\n"}), 0);
    CHECK_EQUAL(QUOTA("0::/job", {"job/cpu.max", "30000 10000"}), 3);
    CHECK_EQUAL(QUOTA("0::/a b:c\n", {"a b:c/cpu.max", "500000 100000\n"}), 5);
}

static void the_tightest_ancestor_sets_the_quota(void)
{
    CHECK_EQUAL(QUOTA("0::/a/b/c\n", {"a/cpu.max", "800000 100000\n"},
                      {"a/b/cpu.max", "300000 100000\n"}, {"a/b/c/cpu.max", "max 100000\n"},
                      {"a/other/cpu.max", "100000 100000\n"}),
                3);
}

static void a_container_finds_its_quota_at_the_root(void)
{
    CHECK_EQUAL(QUOTA("0::/\n", {"cpu.max", "200000 100000\n"}), 2);
    CHECK_EQUAL(QUOTA("0::/docker/abc\n", {"cpu.max", "200000 100000\n"}), 2);
}

static void version_1_is_read_from_the_cpu_controller_alone(void)
{
    const char *membership = "5:cpuset:/small\n4:cpuacct,cpu:/job\n1:name=systemd:/small\n0::/\n";
    CHECK_EQUAL(QUOTA(membership, {"cpu/job/cpu.cfs_quota_us", "600000\n"},
                      {"cpu/job/cpu.cfs_period_us", "100000\n"},
                      {"cpu/small/cpu.cfs_quota_us", "100000\n"},
                      {"cpu/small/cpu.cfs_period_us", "100000\n"}),
                6);
}

static void what_is_missing_or_garbled_sets_no_quota(void)
{
    CHECK(QUOTA(NULL, {"cpu.max", "100000 100000\n"}) == UNLIMITED);
    CHECK(QUOTA("\nnonsense\n1:cpu\n", {"cpu.max", "100000 100000\n"}) == UNLIMITED);
    CHECK(QUOTA("0::/\n", {"cpu.max", "max 100000\n"}) == UNLIMITED);
    CHECK(QUOTA("0::/\n", {"cpu.max", "100000 0\n"}) == UNLIMITED);
    CHECK(QUOTA("0::/\n", {"cpu.max", ""}) == UNLIMITED);
    CHECK(QUOTA("1:cpu:/\n", {"cpu/cpu.cfs_quota_us", "100000\n"}) == UNLIMITED);
    CHECK(QUOTA("1:cpu:/\n", {"cpu/cpu.cfs_quota_us", "-1\n"},
                {"cpu/cpu.cfs_period_us", "100000\n"}) == UNLIMITED);
}

const struct test_case cgroup_cases[] = {
    TEST(a_quota_is_rounded_down_to_whole_processors),
    TEST(the_tightest_ancestor_sets_the_quota),
    TEST(a_container_finds_its_quota_at_the_root),
    TEST(version_1_is_read_from_the_cpu_controller_alone),
    TEST(what_is_missing_or_garbled_sets_no_quota),
    TEST_END,
};

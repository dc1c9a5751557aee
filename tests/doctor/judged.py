"""Runs the doctor on a tree, and holds every report to the documented form."""

from program import parse, run

IDS = [
    *("gpu", "open-modules", "p2p-header", "module-options", "nouveau", "module-users", "iommu"),
    *(
        "acs",
        "topology",
        "link",
        "bar1",
        "numa",
        "datadev",
        "dma-buf",
        "peer",
        "workers",
        "ucx",
        "gentl",
    ),
]


def doctor(tree, *arguments):
    return run("doctor", "--root", str(tree.root), *arguments)


class Report:
    def __init__(self, text, status):
        self.document = parse(text)
        self.checks = {check["id"]: check for check in self.document["checks"]}
        self.statuses = {name: check["status"] for name, check in self.checks.items()}
        self.verdicts = {each["capability"]: each["answer"] for each in self.document["verdicts"]}
        assert list(self.checks) == IDS, text
        assert status == ("fail" in self.statuses.values()), text
        for check in self.checks.values():
            assert check["status"] in ("ok", "warn", "fail", "unknown", "skipped"), check
            assert check["detail"] and check["why"], check
            assert bool(check["fix"]) == (check["status"] not in ("ok", "skipped")), check

    def troubles(self):
        return {name: each for name, each in self.statuses.items() if each not in ("ok", "skipped")}

    def words(self, name):
        return f"{self.checks[name]['detail']} {self.checks[name]['fix']}"


def judge(tree, *arguments):
    result = doctor(tree, "--json", *arguments)
    assert not result.stderr, result.stderr
    return Report(result.stdout, result.returncode)

"""The command lines run on the emulated GPU, or are checked as far as touches no device."""

import functools
import re
import shlex

import pytest
from pages import BUILD, PAGES, ROOT, Snippet, each, gpuferry, of_kind, prose, read, run

# Other people's programs, which are never run. tests/install and tests/windows try their like.
FOREIGN = {"apt", "cc", "cl", "copy", "docker", "export", "ffmpeg", "ldconfig", "less"}
FOREIGN |= {"lib", "nvidia-smi", "pip", "reboot", "sh", "./solver", "gcovr"}
# These run what follows them.
LAUNCHERS = {"compute-sanitizer", "mpirun", "srun", "sudo", "taskset"}
# Later options overrule earlier ones.
SMALL = ["--quick", "--largest", "1M", "--staging", "1M", "--repeats", "1", "--no-baseline"]


def split_commands(snippet):
    for line in snippet.text.replace("\\\n", " ").splitlines():
        for command in re.split(r" (?:&&|\|) ", re.sub(r"(^| )#.*| >\S+", "", line)):
            if command.strip():
                yield snippet._replace(text=command)


LINES = [line for snippet in of_kind("sh") for line in split_commands(snippet)]
MENTIONS = [
    Snippet(page.name, "sh", text)
    for page in PAGES
    for text in sorted(set(re.findall(r"`(gpuferry [^`]+)`", prose(page))))
]


@functools.cache
def help_of(*words):
    return gpuferry(*words, "--help")


def commands():
    return re.findall(r"(?m)^  (\w+) ", help_of().split("Commands:")[1].split("\n\n")[0])


def benchmarks():
    found = re.findall(r"(?m)^  (\w+) .*\n {14}(.*)", help_of("bench").split("Options:")[0])
    return {name: re.findall(r"\w+", sections) for name, sections in found}


def check_options(words):
    """The command reads each option and its value until it meets --help, and then stops."""
    ours = words[: words.index("--") if "--" in words else None]
    if words[0] == "run":
        assert all(word.startswith("--") for word in ours[1:]), "put -- before the program"
    help_of(*ours)
    if words[0] == "bench":
        name = words[1] if words[1:] and not words[1].startswith("-") else "copy"
        sections = words[words.index("--only") + 1].split(",") if "--only" in words else []
        assert set(sections) <= set(benchmarks()[name])


def run_harmlessly(words, folder, variables):
    """Leaves out the doctor, --list and Aravis, which look at this host or its network."""
    how = {"folder": folder, "variables": variables}
    if {"serve", "--serve"} & set(words):  # tests/serve has a network of its own for those
        return
    if words[0] == "bench" and not {"vulkan", "huge", "--all"} & set(words):
        (folder / "PATH").write_bytes(bytes(range(256)) * 8192)
        extra = ["--scratch", "."] if "file" in words else []
        # The first section stands for the rest, which have tests of their own.
        if "--only" not in words:
            name = next((word for word in words if word in benchmarks()), "copy")
            extra += ["--only", benchmarks()[name][0]]
        words = [re.sub(r"^\d.*[KMG]$", "1M", word) for word in words]
        gpuferry(*words, *SMALL, *extra, **how)
    elif words[0] == "run":
        gpuferry(*words[: words.index("--") + 1], "true", **how)
    elif words[0] == "capture" and words[1].startswith("pattern"):
        gpuferry(*words, "--frames", "3", **how)
    elif words[0] == "capture" and re.match("v4l2:|datadev:", words[1]) and "vulkan" not in words:
        check_source(words[1], folder)


def check_source(source, folder):
    """With a missing file for its device, good options end in status 1, and bad ones in 2."""
    source = re.sub(r":[^,]*", ":./missing", source, count=1)
    gpuferry("capture", source, folder=folder, status=1)
    gpuferry("capture", f"{source},width=0", folder=folder, status=2)


def check_build_tool(program, words):
    targets = re.findall(r"(?m)^(\w+):", read(ROOT / "Makefile"))
    options = read(BUILD / "CMakeCache.txt")
    assert all(f"\n{name}:" in options for name in re.findall(r"-D(GPUFERRY\w+)", " ".join(words)))
    if program == "make":
        assert all(word in targets for word in words if word.isalpha())
    if program == "ctest" and "-R" in words:
        # Asking ctest would disturb the logs of the one that runs this.
        listings = "".join(map(read, BUILD.glob("tests/**/CTestTestfile.cmake")))
        names = re.findall(r"add_test\((?:\[=\[)?([\w:]+)", listings)
        assert any(re.search(words[words.index("-R") + 1], name) for name in names)


def check_line(text, folder):
    words = shlex.split(re.sub(r"[][]", "", text))
    variables = {}
    while re.match(r"[A-Z_]+=", words[0]):
        name, value = words.pop(0).split("=", 1)
        if name in ("GPUFERRY_EMULATED", "GPUFERRY_PEER"):
            variables[name] = value
    launched = words[0] in LAUNCHERS
    if launched:
        ours = [i for i, word in enumerate(words) if word == "gpuferry" or "bin/" in word]
        words = words[ours[0] if ours else 1 :]
    program, *words = words
    if program in ("gpuferry", "build/bin/gpuferry"):
        check_options(words)
        if not launched:
            run_harmlessly(words, folder, variables)
    elif program in ("cmake", "ctest", "make"):
        check_build_tool(program, words)
    elif program in ("python", "python3"):
        script = read(ROOT / words[0])
        assert all(f'"{word}"' in script for word in words if word.startswith("--"))
    elif program.startswith("build/"):
        assert (BUILD / program.removeprefix("build/")).exists()
    else:
        assert program in FOREIGN or (ROOT / program).is_file(), "an unknown kind of command"


@each("line", LINES)
def test_a_command_line_works(line, tmp_path):
    run("sh", "-n", "-c", line.text)
    check_line(line.text, tmp_path)


@each("mention", MENTIONS)
def test_a_command_within_a_sentence_has_real_options(mention):
    words = mention.text.replace("ADDRESS", "0000:03:00.0").split()[1:]
    assert words[0] in [*commands(), "--help", "--version"]
    check_options(words)


@pytest.mark.parametrize(
    "text",
    [
        "gpuferry bench --quik",
        "gpuferry bench shapes --only sweep",
        "gpuferry capture v4l2:/dev/video0,width=wide",
        "sudo gpuferry doctor --card first",
        "gpuferry run true",
        "make instal",
        "unheard-of --program",
    ],
)
def test_a_wrong_line_is_noticed(text, tmp_path):
    with pytest.raises(AssertionError):
        check_line(text, tmp_path)


def test_the_man_page_has_every_command_and_option_and_no_other():
    page = read(ROOT / "packaging/gpuferry.1").replace("\\-", "-")
    parts = dict(re.findall(r"(?ms)^\.SS (\w+)\n(.*?)(?=^\.S[SH] )", page))
    assert sorted(parts) == sorted(commands())
    for command, part in parts.items():
        kinds = [[name] for name in benchmarks()] if command == "bench" else [[]]
        helps = "".join(help_of(command, *kind) for kind in kinds)
        offered = set(re.findall(r"(?m)^  (--[\w-]+)", helps)) - {"--help"}
        assert set(re.findall(r"(?m)^\.TP\n\.BI? \"?(--[\w-]+)", part)) == offered
    assert all(re.search(rf"\b{name}\b", parts["bench"]) for name in benchmarks())
    assert all(option in page for option in re.findall(r"(?m)^  (--[\w-]+)", help_of()))

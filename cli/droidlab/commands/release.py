"""`droidlab release` and `droidlab skeletons`."""

import signal
from pathlib import Path

import click

from droidlab.commands import PATH, announce
from droidlab.installation import course_hint
from droidlab.workers import SECRET
from droidlab_check.errors import UserError


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--data", help="'download', a folder, or 'sample' (the default).")
@click.option("--out", type=PATH, default="dist")
@click.option("--extra-test", metavar="DIR", help="A class-folder set for the test side.")
@click.option(
    "--handout-url", metavar="URL", help="Where notebooks fetch handout.zip; {name} is filled in."
)
@click.option("--secret", type=PATH, default=SECRET)
def release(names: tuple[str, ...], out: Path, secret: Path, **given: str | None) -> int:
    """Build handouts and autograders.

    With no NAME, it builds every assignment.
    """
    from droidlab.course import read_course
    from droidlab.release.data.secret import course_secret
    from droidlab.release.lesson.folder import find_assignments
    from droidlab.release.libraries.pinned import lacking, run_pinned
    from droidlab.release.parallel import release_all
    from droidlab_datasets.prepared import DataRequest

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    course = read_course().model_copy(update={n: value for n, value in given.items() if value})
    if course.handout_url and not course.handout_url.startswith(("https://", "http://")):
        raise UserError("The handout's address must start with https:// or http://.")
    chosen = find_assignments(list(names), course)
    if not chosen:
        raise UserError(f"There is no assignment here. Try `droidlab new NAME`.{course_hint()}")
    if len(chosen) > 1 and course.handout_url and "{name}" not in course.handout_url:
        raise UserError("Each assignment has its own handout, so put {name} in their address.")
    source = None if course.data == "sample" else course.data
    extra_test = Path(course.extra_test) if course.extra_test else None
    request = DataRequest(source, course_secret(secret), extra_test)
    values = {"out": out, "secret": secret, **given}.items()
    options = [f"--{name.replace('_', '-')}={value}" for name, value in values if value]
    pinned = [folder for folder in chosen if lacking(folder)]
    statuses = [run_pinned(folder, ["release", folder.name, *options]) for folder in pinned]
    release_all([folder for folder in chosen if folder not in pinned], request, out)
    return int(any(statuses))


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--out", type=PATH, default="assignments")
def skeletons(names: tuple[str, ...], out: Path) -> None:
    """Write the blank student files, without data.

    With no NAME, it writes those of every assignment.
    """
    from droidlab.course import read_course
    from droidlab.files import write_files
    from droidlab.release.lesson.folder import find_assignments
    from droidlab.release.lesson.skeleton import student_files

    for folder in find_assignments(list(names), read_course()):
        write_files(out / folder.name, student_files(folder))


@click.command()
@click.argument("name")
@click.argument("questions", nargs=-1, metavar="[QUESTION]...")
@click.option(
    "--draws", type=click.IntRange(1), default=1, help="Repeat on so many sets of inputs."
)
@click.option("--verbose", "-v", is_flag=True, help="Show what each sample is told.")
def test(name: str, questions: tuple[str, ...], draws: int, verbose: bool) -> int:
    """Run an assignment's checks on its solution and its samples, with no release."""
    from droidlab.course import read_course
    from droidlab.release.lesson.folder import find_assignment
    from droidlab.release.libraries.pinned import lacking, run_pinned
    from droidlab.release.progress import Progress
    from droidlab.release.proof.checks_only import try_checks
    from droidlab_autograder.sandbox.launcher import launcher_for_trusted_code

    announce(f"Testing {name}")
    folder = find_assignment(name, read_course())
    if lacking(folder):
        options = [f"--draws={draws}", *(["--verbose"] if verbose else [])]
        return run_pinned(folder, ["test", name, *questions, *options])
    with Progress(folder.name).never_silent(), launcher_for_trusted_code() as launcher:
        try_checks(folder, launcher, questions, draws, verbose)
    return 0

"""Pins a skill's packages by hash, for every platform at once."""

from packaging.specifiers import SpecifierSet

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.progress_monitor import Monitor
from runner.packages.failures import bad_line
from runner.packages.installer import Installer
from runner.packages.lockfile import NAME, is_current, written
from runner.packages.model import Needs, RunInSandbox, Target
from runner.packages.requirements import Line, declared
from runner.packages.resolve import Built, Resolver

OLDEST_MINOR = 11


def lock_text(
    needs: Needs, target: Target, home: Home, monitor: Monitor, run_in_sandbox: RunInSandbox, python: str | None = None
) -> str:
    """The content of requirements.lock. `needs.lock` and `needs.extra` play no part.

    `python` is the skill's `needs.python`. `target` is only where source packages are built, to learn what they need.
    """
    if not (lines := declared(needs)):
        return written(needs, [])
    monitor.progress("Resolving for all platforms")
    installer = Installer(target, home, monitor, run_in_sandbox)
    with installer.uv(home.cache_folder("locking")) as uv:
        resolver = Resolver(uv, target, installer.builder())
        pins = resolver.resolve(lines, universal_from=_oldest(python))
        return written(needs, [_as_published(pin, resolver.built(pin)) for pin in pins])


def require_current(needs: Needs) -> None:
    """For `--locked`. A skill with no packages needs no lock."""
    if (needs.lock is not None or declared(needs)) and not is_current(needs):
        problem = "is missing" if needs.lock is None else "does not match the requirements"
        raise Failure("build_failed", f"{NAME} {problem}.", "Run `runner lock` on the skill, and commit the file.")


def _as_published(pin: Line, built: Built | None) -> Line:
    if built:  # another build would give another wheel, so the lock holds the source's hash
        pin = pin._replace(url=built.url, hashes=(built.source_hash,) if built.source_hash else ())
    if not pin.hashes:
        raise bad_line(pin.where, f"{pin.name} cannot be locked, because only an archive or a wheel has a hash.")
    return pin


def _oldest(python: str | None) -> str:
    versions = (f"3.{minor}.{patch}" for minor in range(OLDEST_MINOR, 40) for patch in range(40))
    return next(iter(SpecifierSet(python or "").filter(versions)), f"3.{OLDEST_MINOR}.0")

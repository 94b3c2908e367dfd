"""Takes the repositories that a sandbox sees through one call. A call that sees none opens no file for this."""

import os
import stat
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from runner.base.failure import Failure
from runner.base.home import Home
from runner.base.paths import shown, within
from runner.base.store import keep, recall
from runner.base.words import listed
from runner.guest.layout import GIT_SETTINGS
from runner.policy.git_files import Repository, has_a_head
from runner.policy.grant import Grant
from runner.policy.sensitive import fold
from runner.staging.changes import Change, ChangeSet, cannot_write_home
from runner.staging.formats import look
from runner.staging.git.folders import common_of, configs_in, hash_name_of, read, repository_at
from runner.staging.git.identity import Identity, settings_with
from runner.staging.git.shown import Shown, Sight
from runner.staging.stamps import Stamp, stamp_of
from runner.staging.stand_ins import StandIns
from runner.staging.view import KnownCopies, View

_GIT = os.sep + ".git"


class Repositories:
    def __init__(self, grant: Grant, home: Home, stand_ins: StandIns) -> None:
        self._grant, self._home, self._stand_ins = grant, home, stand_ins
        self._sight = Sight((), ())
        self._shown: dict[Repository, Shown] = {}
        self._scrubbed: list[str] = []
        self._made: dict[Repository, str] = {}
        self._is_personal = False
        self._added: list[bytes] = []

    def added_to(self, view: View, identity: Identity) -> View:
        found, self._is_personal = self._found_in(view), bool(identity)
        if found or identity:
            view = view._replace(own_files=((GIT_SETTINGS, settings_with(identity)),))
        if found:
            self._sight = Sight(tuple(self._unreadable_in(view)), tuple(mount.path for mount in view.mounts))
        for repository in found:
            view = self._with_index(view, repository)
        if self._grant.repository:
            for path in dict.fromkeys(path for each in found for path in configs_in(each.common)):
                view = self._without_credentials(view, path)
        return view

    def _found_in(self, view: View) -> list[Repository]:
        paths = [each.path for each in view.copies] + [each.path for each in view.mounts] + [*view.found.git_names]
        tops = sorted({os.path.dirname(path) for path in paths if path.endswith(_GIT)})
        found = [self._grant.repository, *map(repository_at, tops)]
        by_folder = {each.folder: each for each in reversed(found) if each}
        return [each for each in by_folder.values() if self._grant.can_read(os.path.join(each.folder, "index"))]

    def _unreadable_in(self, view: View) -> Iterator[str]:
        yield from view.found.unsearched
        if os.name == "posix" and os.geteuid() != 0:
            yield from (each.path for each in view.copies if each.kind != "link" and _is_closed(each.path))

    def _with_index(self, view: View, repository: Repository) -> View:
        self._shown[repository] = given = self._index_of(repository)
        path = os.path.join(repository.folder, "index")
        if given.stand_in and given.stamp:
            view = self._instead(view, path, given.stand_in, given.stamp)
        if given.stamp and given.copied:
            view = view._replace(known_to_git=(*view.known_to_git, KnownCopies(path, given.checksum, given.copied)))
        return view

    def _index_of(self, repository: Repository) -> Shown:
        """It is worked out again only when it or the grant has changed."""
        grant, stamp = self._grant, stamp_of(look(os.path.join(repository.folder, "index")))
        granted = [(access.path, access.kind) for access in grant.accesses]
        circumstances = (repository, granted, grant.sensitive.private, grant.sensitive.lifted, self._sight)
        known: tuple[object, Shown] | None = recall(self._home, key := ("git index", repository.folder))
        if known and stamp and (known[0], known[1].stamp) == (circumstances, stamp):
            return known[1]
        from runner.staging.git.masks import work_out

        keep(self._home, key, (circumstances, given := work_out(repository, grant, self._sight)))
        return given

    def _without_credentials(self, view: View, path: str) -> View:
        from runner.staging.git.settings import without_credentials

        stamp, config = stamp_of(look(path)), read(*os.path.split(path))
        if not (stamp and self._grant.can_read(path)) or (content := without_credentials(config)) == config:
            return view
        self._scrubbed.append(path)
        return self._instead(view, path, content, stamp)

    def _instead(self, view: View, path: str, content: bytes, stamp: Stamp) -> View:
        try:
            (source := Path(self._stand_ins.new_name())).write_bytes(content)
        except OSError as error:
            raise cannot_write_home(error, self._home.state) from None
        source.chmod(stat.S_IMODE(stamp.mode) & 0o777 | 0o400)
        os.utime(source, ns=(stamp.modified, stamp.modified))
        if os.name == "posix" and os.geteuid() == 0 and (status := look(path)):
            with suppress(OSError):  # an owner that this namespace cannot name
                os.chown(source, status.st_uid, status.st_gid)
        return view.with_stand_in(path, str(source), stamp)

    def settle(self, changes: ChangeSet) -> None:
        """Ahead of the review."""
        indexes = [path for path in changes.changes if _is_of_an_index(path)]
        if changes.changes and (self._shown or indexes or any(map(_may_be_gits, changes.changes))):
            from runner.staging.git.vetting import refuse_what_git_obeys, vet

            refuse_what_git_obeys(self._shown, changes, self._grant)
            self._made = vet(changes, self._grant, self._scrubbed)
            self._settle_indexes(indexes, changes)
            self._check_commits(changes)

    def _settle_indexes(self, paths: list[str], changes: ChangeSet) -> None:
        given = {os.path.join(each.folder, "index"): each for each in self._shown}
        hashes = {each.folder: hash_name for each, hash_name in self._made.items()}
        shared = {path for path in paths if fold(os.path.basename(path)) != "index"}
        for path in (path for path in paths if path not in shared):
            from runner.staging.git.returned import settle_index, settle_unmarked_index

            folder = os.path.dirname(path)
            if folder in hashes:
                top = os.path.dirname(folder)
                settle_unmarked_index(changes.changes[path], hashes[folder], changes, self._grant, top)
            elif repository := given.get(path):
                added = settle_index(repository, self._shown[repository], changes, self._grant, self._sight)
                self._added += added if repository == self._grant.repository else []
            else:
                hash_name = hash_name_of(read(common_of(folder), "config"))
                settle_unmarked_index(changes.changes[path], hash_name, changes, self._grant)
        for path in shared:  # an index comes back whole
            changes.remove(path)

    def _check_commits(self, changes: ChangeSet) -> None:
        for repository, given in self._shown.items():
            objects = os.path.join(repository.common, "objects")
            may_mislead = given.has_masks or not given.stamp  # without an index, nothing can be marked
            if may_mislead and self._grant.can_write(objects) and any(within(x, objects) for x in changes.changes):
                from runner.staging.git.commits import check_commits

                scratch = Path(self._stand_ins.new_name())
                check_commits(repository, given.hash_name, changes, self._grant, self._sight, scratch)

    def refresh(self, applied: list[Change]) -> None:
        """Git would do the same at its next `status`, so a failure here is none of the call's."""
        hashes = {repository: given.hash_name for repository, given in self._shown.items()} | self._made
        files = {each.path: each for each in applied if each.kind != "deleted"} if hashes else {}
        if not (changed := [each for each in hashes if os.path.join(each.folder, "index") in files]):
            return
        from runner.staging.apply import apply_changes
        from runner.staging.git.returned import Refresher

        refresher = Refresher(files)
        with suppress(Failure), closing(ChangeSet(self._home.state_folder("spool"), 2**62)) as changes:
            for change, content in filter(None, (refresher.refreshed(each, hashes[each]) for each in changed)):
                changes.add(change, [content])
            if changes.changes:
                apply_changes(list(changes.changes.values()), changes, self._grant.workspace, self._home)

    def surprises(self) -> Iterator[str]:
        if self._added and self._is_personal and self._grant.repository:
            from runner.staging.git.ignored import globally_ignored

            if paths := globally_ignored(self._grant.repository, self._added, self._grant.workspace, os.environ):
                yield (
                    f"Git added {listed([shown(path, self._grant.workspace) for path in paths])}, which the person's "
                    "global ignore rules leave out. A sandbox has only those in .gitignore and .git/info/exclude."
                )

    def problems(self) -> Iterator[str]:
        for repository, given in self._shown.items():
            if given.problem and given.stand_in:
                name = shown(os.path.join(repository.folder, "index"), self._grant.workspace)
                yield f"Git cannot work there, because the runner cannot read {name}: {given.problem}."


def _may_be_gits(path: str) -> bool:
    return ".git" in path or path.endswith("HEAD")


def _is_of_an_index(path: str) -> bool:
    folder, name = os.path.split(path)
    is_so_named = fold(name) == "index" or fold(name).startswith("sharedindex.")
    return is_so_named and (fold(folder).endswith(".git") or has_a_head(folder))


def _is_closed(path: str) -> bool:
    return not os.access(path, os.R_OK) and os.path.lexists(path)

"""Formats whose parts lie side by side, and what to say when a grant covers only some of them."""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from runner.base.failure import Failure
from runner.base.nofollow import open_regular, status_of
from runner.base.paths import shown
from runner.base.record_locks import is_paged
from runner.base.words import listed
from runner.policy.grant import Grant

# `*` is the file's name without its ending.
_SHAPEFILE = "*.shp *.shx *.dbf *.prj *.cpg *.qix *.sbn *.sbx *.shp.xml"
_RASTER = "*.wld *.prj *{0}w *{0}.aux.xml *{0}.ovr *{0}.msk"
_PARTS = {
    ".shp .shx .dbf": _SHAPEFILE + " *.dbt *.fpt",
    ".tab": "*.dat *.map *.id *.ind",
    ".mif": "*.mid",
    ".gml": "*.xsd *.gfs",
    ".csv": "*.csvt *.prj",
    ".tif .tiff": _RASTER + " *.tfw *.rpb *.imd",
    ".jpg .jpeg": _RASTER + " *.jgw",
    ".png": _RASTER + " *.pgw",
    ".jp2": _RASTER + " *.j2w",
    ".asc": _RASTER,
    ".img .dat .raw .bil .bip .bsq .flt": _RASTER + " *.hdr *{0}.hdr *.ige *.mhd *.nhdr",
    ".hdr .mhd .nhdr": "*.img *.dat *.raw *.zraw *.bil *.bip *.bsq *.flt *",
    ".nii .nii.gz": "*.bval *.bvec",
    ".vhdr": "*.eeg *.vmrk",
    ".set": "*.fdt",
    ".onnx": "*.onnx.data *.onnx_data *.data",
    ".gltf": "*.bin",
    ".obj": "*.mtl",
    ".cue": "*.bin",
    ".idx": "*.sub",
    ".bam": "*.bam.bai *.bai *.bam.csi",
    ".bed": "*.bim *.fam",
    ".vmdk": "*-flat.vmdk *-s001.vmdk",
    ".zip": "*.z##",
    ".rar": "*.r##",
    ".001": "*.0##",
    ".part1.rar": "*.part#.rar",
    ".part01.rar": "*.part##.rar",
    ".part001.rar": "*.part0##.rar",
}
"""`{0}` is the ending, and `#` a digit of a volume's number."""
_BY_ENDING = {ending: parts for endings, parts in _PARTS.items() for ending in endings.split()}

_OFFICE = (".doc", ".docx", ".odt", ".rtf", ".xls", ".xlsx", ".xlsm", ".ods", ".csv", ".ppt", ".pptx", ".odp", ".odg")


class Database(NamedTuple):
    magic: bytes
    at: int
    log: str
    """The ending of the file that has its latest rows."""


SQLITE = Database(b"SQLite format 3\0", 0, "-wal")
DUCKDB = Database(b"DUCK", 8, ".wal")
LMDB = Database(b"\xde\xc0\xef\xbe", 16, "")
ENCRYPTED_SQLITE = Database(b"\x37\x7f\x06", 0, "-wal")
"""Its magic is in its log."""
LOG_ENDINGS = ("-wal", "-journal", ".wal")
DATABASE_ENDINGS = (".db", ".db3", ".sqlite", ".sqlite3", ".gpkg", ".mbtiles", "-wal", "-journal")
"""How SQLite's files are told in a folder that is too large to look at each one."""


def look(path: str) -> os.stat_result | None:
    """A companion's name is only a guess, and may be too long."""
    try:
        return status_of(path)
    except OSError:
        return None


def kind_of(path: str) -> Database | None:
    if not ((status := look(path)) and stat.S_ISREG(status.st_mode) and is_paged(status.st_size)):
        return None
    head = _head_of(path)
    found = next((kind for kind in (SQLITE, DUCKDB, LMDB) if head.startswith(kind.magic, kind.at)), None)
    return found or (ENCRYPTED_SQLITE if _head_of(path + "-wal").startswith(ENCRYPTED_SQLITE.magic) else None)


def _head_of(path: str) -> bytes:
    try:
        with open_regular(path) as file:
            return file.read(32)
    except OSError:
        return b""


def parts_named_for(path: str) -> list[str]:
    """The names that the other parts would have."""
    stem, last = os.path.splitext(path)
    longer = os.path.splitext(stem)[1] + last
    ending = longer if longer.lower() in _BY_ENDING else last
    names: list[str] = []
    for pattern in _BY_ENDING.get(ending.lower(), "").format(ending.lower()).split():
        digits, tail = pattern.count("#"), pattern[1:].upper() if ending.isupper() else pattern[1:]
        tails = [tail.replace("#" * digits, f"{n:0{digits}}") for n in range(3 + 7 * digits)] if digits else [tail]
        names += (path.removesuffix(ending) + each for each in tails)
    return [name for name in names if name != path]


def ungranted_parts(grant: Grant) -> Iterator[tuple[str, list[str]]]:
    """Each file that is granted by itself, and has parts that are not."""
    for path in dict.fromkeys(access.path for access in grant.accesses if access.kind == "file"):
        there = (part for part in parts_named_for(path) if os.access(part, os.F_OK) and os.path.isfile(part))
        if parts := [part for part in there if not (_is_granted(part, grant) or grant.sensitive.hides(part))]:
            yield path, parts


def _is_granted(path: str, grant: Grant) -> bool:
    return grant.can_read(path) or any(access.named_as == path for access in grant.accesses)


def state_of_companions(grant: Grant) -> list[object]:
    """What a result depends on, beyond the content of the granted files."""
    found: list[object] = [[os.path.basename(part) for part in parts] for _, parts in ungranted_parts(grant)]
    for path in (access.path for access in grant.accesses if access.kind == "file"):
        if (status := look(path)) and stat.S_ISREG(status.st_mode) and is_paged(status.st_size):
            logs = filter(None, (look(path + ending) for ending in LOG_ENDINGS))
            found += ((log.st_ino, log.st_size, log.st_mtime_ns, log.st_ctime_ns) for log in logs)
    return found


def office_lock_of(path: str) -> str | None:
    """Word drops the first letters of a long name."""
    folder, name = os.path.split(path)
    names = (f".~lock.{name}#", *(f"~${name[cut:]}" for cut in range(3))) if name.lower().endswith(_OFFICE) else ()
    return next((each for each in names if os.path.lexists(os.path.join(folder, each))), None)


def how_to_grant(verb: str, paths: list[str], grant: Grant) -> str:
    import shlex

    names = [shown(path, grant.workspace) for path in paths[:8]]
    flags = " ".join(f"--{verb} {shlex.quote(name)}" for name in names)
    return f"The policy needs `{verb}: [{', '.join(names)}]` or their folder, or the operator can pass {flags}."


def left_out(path: str, log: str, grant: Grant) -> Failure:
    name, its_log = shown(path, grant.workspace), shown(log, grant.workspace)
    error = f"The latest rows of {name} are in {its_log}, which is not granted."
    verb = "write" if grant.can_write(path) else "read"
    remedy = (
        f"Close the program that has the database open, and call again. Otherwise: {how_to_grant(verb, [log], grant)}"
    )
    return Failure("path_denied", error, remedy, denied_paths=[its_log])


def dropped(path: str, parts: list[str], grant: Grant) -> Failure:
    names = [shown(part, grant.workspace) for part in parts]
    error = f"{shown(path, grant.workspace)} is not whole without {listed(names)}, which this call may not write."
    return Failure("path_denied", error, how_to_grant("write", parts, grant), fix_by="author", denied_paths=names[:100])

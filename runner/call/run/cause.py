"""Finds, in what a failed program printed, the words that say why. Its last line is more often a frame or a hint.

The text is a skill's. So only its end is read, lines are cut short, and no pattern has a repeat inside a repeat.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest

from runner.base.words import clipped

MOST_CHARACTERS, MOST_LINES, LONGEST_LINE = 300_000, 2500, 400
"""Java prints 1,024 frames for each exception."""
GAP = " … "
NEAR = 12
"""An error that has more lines than this after it was not what ended the program."""


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
_UNDERLINE = re.compile(r"[~-]*+\^[~^]*+(-+ error here)?")
_FRAME = _any_of(
    r"\s++(at |from |File \"|\.\.\. \d|\d++: |/\S++ \+0x|/\S+\.go:\d)",  # Java, Node, Ruby, Python, Rust, Go
    r"\t.* called at ",  # Perl
    r"[ +|╭─]*+(Exception Group )?Traceback \(most recent|stack backtrace:|goroutine \d++ \[|created by |\[signal SIG",
    r"[\w./*()\[\]-]+\((0x[0-9a-f]|\{0x|\.\.\.\)|\)$)",  # a function, in Go's trace
    r"\s*+(\d*+ \||--> |= (note|help))",  # a compiler's excerpt
    r"(/|file:|node:|\[eval)\S*:\d++$",  # where Node's excerpt is from
    r"\S++ (In function|In member function|At top level|\S++ in function)|In file included from ",
)
_ASIDE = _any_of(
    r"\++ ",  # a shell's trace
    r"(?i:(\S++ )?(hint|note|help|\w*warn(ing)?)(\[\w++\])?:|npm (warn|notice)|\(?did you mean|(\S++ )?try '.*help)",
    r"Node\.js v\d|\(Use `node --|For more information|Use '--' to separate|'git <command>|# command-line-arg",
    r"Please make sure you have the correct|and the repository exists|\S++ line \d++: `",
    r"The most similar command|.*\[(required|boolean|string|number)\]$",
    r"npm (error|ERR!)($| A complete log| To see a list|   | code )",
    r"\S*make(\[\d++\])?: (Entering|Leaving) dir",
)
_AFTERMATH = _any_of(
    r"\S*make(\[\d++\])?: (\*\*\* (\[.*\] Error \d|Waiting for)|Target .* not remade)",
    r"(collect2|clang): error: (ld returned|linker command)|compilation terminated|\d++ (errors?|warnings?)( gen|$)",
    r"error: (compilation failed$|aborting due to|could not compile )|exit status \d++$",
    r"BEGIN failed--|Compilation failed in require|Execution of .* aborted due to|FAILED \(\w++=|Ran \d++ tests? in",
    r"tar: (Error is not recoverable|Child returned status|Exiting with failure)",
    r"Conversion failed!|Error (reinitializing filters|while processing the decoded)|Failed to inject frame",
    r"Aborting$|Aborted!?$|Automatic merge failed",
)
_EXCEPTION = _any_of(
    r"[ |]*+(Exception in thread |Caused by: |\[cause\]: |panic: |thread '.* panicked at )",
    r"[ |]*+[\w.$]*(Error|Exception|ExceptionGroup)( \[\w++\])?(: |$)",
)
_MARKED = re.compile(r"(?i)\b(error|fatal)(\[\w+\])?[:\]]|^npm (error|ERR!)|\(\w*Error\)$")
_TROUBLE = re.compile(
    r"(?i)(?<![\w./-])(?<!\b0 )(?<!\bno )(errors?|err|fatal|fail(s|ed|ure)?|exception|cannot|\w+n't|unable|not|no \w+"
    r"|invalid|illegal|bad|wrong|unknown|unrecogni[sz]ed|undefined|unbound|unexpected|unsupported|missing|required"
    r"|must|denied|refused|exceeded|timed out|too (many|few|long|large)|already exists|conflict|corrupt(ed)?"
    r"|malformed|killed|segmentation fault)(?![\w/-]|\.\w)|\(\w*Error\)$| at \S+ line \d+\.$"
)


def cause_in(stderr: str, stdout: str = "") -> str:
    """A line, or the first and the last of several that belong together. Empty if nothing was said in words."""
    errors, output = last_lines(stderr), last_lines(stdout)
    if output and output[-1] in ("}", "]"):  # JSON is data, whatever words it holds
        output = []
    said, printed = list(_statements(errors)), list(_statements(output))
    is_on_stdout = not said or any(map(_MARKED.search, printed[-1:]))
    if cause := _trouble_in(said) or (is_on_stdout and _trouble_in(printed)):
        return cause
    worded = [line for line in errors or output if any(map(str.isalnum, line))]
    return clipped((said or worded or [""])[-1].strip(), 300)


def last_lines(text: str) -> list[str]:
    """As a terminal would show them, without their colours and frames of boxes."""
    lines = _COLOUR.sub("", text[-MOST_CHARACTERS:]).rstrip().splitlines()[-MOST_LINES:]
    shown: list[str] = []
    is_in_a_message = False
    for line in lines:
        if line.startswith("╭─ Error"):  # as rich draws it
            shown.append("Error:")
        elif is_in_a_message and line.startswith("│"):
            shown[-1] = clipped(f"{shown[-1]} {line.strip('│ ')}", LONGEST_LINE)
            continue
        elif not line.startswith(("│", "╰")):
            shown.append(clipped(line.rstrip() if line[:LONGEST_LINE].strip() else line.strip(), LONGEST_LINE))
        is_in_a_message = line.startswith("╭─ Error")
    return shown


def _statements(lines: list[str]) -> Iterator[str]:
    """Without traces, quoted source and advice. A line that ends in a colon or a comma goes on in the next."""
    begun, is_skipping = "", False
    for line, following in zip_longest(lines, lines[1:], fillvalue=""):
        is_source = bool(_UNDERLINE.fullmatch(following.strip()) or _UNDERLINE.fullmatch(line.strip()))
        is_detail = is_skipping and line[:1].isspace()
        is_noise = is_detail or any(kind.match(line) for kind in (_FRAME, _ASIDE, _AFTERMATH))
        is_skipping = is_source or (is_noise and not _EXCEPTION.match(line))
        if not is_skipping and any(map(str.isalnum, line)):
            begun = clipped(f"{begun} {line.strip(' |').strip()}".lstrip(), LONGEST_LINE)
            if line.endswith((":", ",")):
                continue
        if begun:
            yield begun
        begun = ""
    if begun:
        yield begun


def _trouble_in(statements: list[str]) -> str | None:
    """The last run of errors. Its first is often the cause of the rest, but Java puts the deepest cause last."""
    recent = statements[-4 * NEAR :]
    exceptions = [at for at, line in enumerate(recent) if _EXCEPTION.match(line)]
    errors = [at for at, line in enumerate(recent) if at in exceptions or _TROUBLE.search(line)]
    if not (ends := [at for at in errors if at >= len(recent) - NEAR] or exceptions):
        return None
    first = last = ends[-1]
    while first - 1 in errors:
        first -= 1
    if exceptions and last - NEAR <= exceptions[-1] < first:  # the rest is that exception's message
        first = exceptions[-1]
    elif exceptions and first < exceptions[-1] < last:
        last = exceptions[-1]
    elif last not in exceptions and not _MARKED.search(recent[last]):  # a mere word, so the end may matter as much
        last = -1
    return GAP.join(dict.fromkeys(clipped(recent[at], 300) for at in (first, last)))

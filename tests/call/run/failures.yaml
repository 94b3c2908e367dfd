# What real programs printed as they failed, on Debian 12, and the words that say why.
java:
  stderr: "starting\nException in thread \"main\" java.lang.NumberFormatException: For input string: \"x\"\n\tat java.base/java.lang.NumberFormatException.forInputString(NumberFormatException.java:67)\n\tat java.base/java.lang.Integer.parseInt(Integer.java:668)\n\tat java.base/java.lang.Integer.parseInt(Integer.java:786)\n\tat H.main(H.java:1)\n"
  cause: 'Exception in thread "main" java.lang.NumberFormatException: For input string: "x"'
java, with a cause:
  stderr: "Exception in thread \"main\" java.lang.RuntimeException: import failed\n\tat C.f(C.java:1)\n\tat C.main(C.java:1)\nCaused by: java.io.FileNotFoundException: in.csv (No such file or directory)\n\tat java.base/java.io.FileInputStream.open0(Native Method)\n\tat java.base/java.io.FileInputStream.open(FileInputStream.java:216)\n\tat java.base/java.io.FileInputStream.<init>(FileInputStream.java:157)\n\tat java.base/java.io.FileInputStream.<init>(FileInputStream.java:111)\n\tat java.base/java.io.FileReader.<init>(FileReader.java:60)\n\tat C.f(C.java:1)\n\tat C.main(C.java:1)\n\tat java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke0(Native Method)\n\tat java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke(NativeMethodAccessorImpl.java:77)\n\tat java.base/jdk.internal.reflect.DelegatingMethodAccessorImpl.invoke(DelegatingMethodAccessorImpl.java:43)\n\tat java.base/java.lang.reflect.Method.invoke(Method.java:569)\n\tat jdk.compiler/com.sun.tools.javac.launcher.Main.execute(Main.java:419)\n\
    \tat jdk.compiler/com.sun.tools.javac.launcher.Main.run(Main.java:192)\n\tat jdk.compiler/com.sun.tools.javac.launcher.Main.main(Main.java:132)\n"
  cause: 'Exception in thread "main" java.lang.RuntimeException: import failed … Caused by: java.io.FileNotFoundException: in.csv (No such file or directory)'
javac:
  stderr: |
    B.java:1: error: cannot find symbol
    public class B { void f(){ int x = y; } }
                                       ^
      symbol:   variable y
      location: class B
    1 error
    error: compilation failed
  cause: 'B.java:1: error: cannot find symbol'
java, no class:
  stderr: |
    Error: Could not find or load main class Nope
    Caused by: java.lang.ClassNotFoundException: Nope
  cause: 'Error: Could not find or load main class Nope … Caused by: java.lang.ClassNotFoundException: Nope'
node:
  stderr: |
    /job/a.js:1
    function f(o){ return o.a.b }
                              ^

    TypeError: Cannot read properties of undefined (reading 'b')
        at f (/job/a.js:1:27)
        at Object.<anonymous> (/job/a.js:2:1)
        at Module._compile (node:internal/modules/cjs/loader:1521:14)
        at Module._extensions..js (node:internal/modules/cjs/loader:1623:10)
        at Module.load (node:internal/modules/cjs/loader:1266:32)
        at Module._load (node:internal/modules/cjs/loader:1091:12)
        at Function.executeUserEntryPoint [as runMain] (node:internal/modules/run_main:164:12)
        at node:internal/main/run_main_module:28:49

    Node.js v20.20.2
  cause: 'TypeError: Cannot read properties of undefined (reading ''b'')'
node, with fields:
  stderr: |
    node:fs:573
      return binding.open(
                     ^

    Error: ENOENT: no such file or directory, open 'in.csv'
        at Object.openSync (node:fs:573:18)
        at Object.readFileSync (node:fs:452:35)
        at Object.<anonymous> (/job/b.js:1:15)
        at Module._compile (node:internal/modules/cjs/loader:1521:14)
        at Module._extensions..js (node:internal/modules/cjs/loader:1623:10)
        at Module.load (node:internal/modules/cjs/loader:1266:32)
        at Module._load (node:internal/modules/cjs/loader:1091:12)
        at Function.executeUserEntryPoint [as runMain] (node:internal/modules/run_main:164:12)
        at node:internal/main/run_main_module:28:49 {
      errno: -2,
      code: 'ENOENT',
      syscall: 'open',
      path: 'in.csv'
    }

    Node.js v20.20.2
  cause: 'Error: ENOENT: no such file or directory, open ''in.csv'''
node, with a cause:
  stderr: |
    /job/c.js:1
    throw new Error("import failed", {cause: new RangeError("row 7 is too long")})
    ^

    Error: import failed
        at Object.<anonymous> (/job/c.js:1:7)
        at Module._compile (node:internal/modules/cjs/loader:1521:14)
        ... 4 lines matching cause stack trace ...
        at node:internal/main/run_main_module:28:49 {
      [cause]: RangeError: row 7 is too long
          at Object.<anonymous> (/job/c.js:1:42)
          at Module._compile (node:internal/modules/cjs/loader:1521:14)
          at Module._extensions..js (node:internal/modules/cjs/loader:1623:10)
          at Module.load (node:internal/modules/cjs/loader:1266:32)
          at Module._load (node:internal/modules/cjs/loader:1091:12)
          at Function.executeUserEntryPoint [as runMain] (node:internal/modules/run_main:164:12)
          at node:internal/main/run_main_module:28:49
    }

    Node.js v20.20.2
  cause: 'Error: import failed … [cause]: RangeError: row 7 is too long'
node, a text thrown:
  stderr: |2

    /job/d.js:1
    throw "no rows"
    ^
    no rows
    (Use `node --trace-uncaught ...` to show where the exception was thrown)

    Node.js v20.20.2
  cause: no rows
node, syntax:
  stderr: |
    /job/e.js:1
    let a = ;
            ^

    SyntaxError: Unexpected token ';'
        at wrapSafe (node:internal/modules/cjs/loader:1464:18)
        at Module._compile (node:internal/modules/cjs/loader:1495:20)
        at Module._extensions..js (node:internal/modules/cjs/loader:1623:10)
        at Module.load (node:internal/modules/cjs/loader:1266:32)
        at Module._load (node:internal/modules/cjs/loader:1091:12)
        at Function.executeUserEntryPoint [as runMain] (node:internal/modules/run_main:164:12)
        at node:internal/main/run_main_module:28:49

    Node.js v20.20.2
  cause: 'SyntaxError: Unexpected token '';'''
node, a child:
  stderr: |
    ls: cannot access 'nope': No such file or directory
    node:child_process:966
        throw err;
        ^

    Error: Command failed: ls nope
    ls: cannot access 'nope': No such file or directory

        at genericNodeError (node:internal/errors:984:15)
        at wrappedFn (node:internal/errors:538:14)
        at checkExecSyncError (node:child_process:891:11)
        at Object.execSync (node:child_process:963:15)
        at Object.<anonymous> (/job/f.js:1:26)
        at Module._compile (node:internal/modules/cjs/loader:1521:14)
        at Module._extensions..js (node:internal/modules/cjs/loader:1623:10)
        at Module.load (node:internal/modules/cjs/loader:1266:32)
        at Module._load (node:internal/modules/cjs/loader:1091:12)
        at Function.executeUserEntryPoint [as runMain] (node:internal/modules/run_main:164:12) {
      status: 2,
      signal: null,
      output: [
        null,
        Buffer(0) [Uint8Array] [],
        Buffer(52) [Uint8Array] [
          108, 115,  58,  32,  99,  97, 110, 110, 111, 116,
           32,  97,  99,  99, 101, 115, 115,  32,  39, 110,
          111, 112, 101,  39,  58,  32,  78, 111,  32, 115,
          117,  99, 104,  32, 102, 105, 108, 101,  32, 111,
          114,  32, 100, 105, 114, 101,  99, 116, 111, 114,
          121,  10
        ]
      ],
      pid: 21993,
      stdout: Buffer(0) [Uint8Array] [],
      stderr: Buffer(52) [Uint8Array] [
        108, 115,  58,  32,  99,  97, 110, 110, 111, 116,
         32,  97,  99,  99, 101, 115, 115,  32,  39, 110,
        111, 112, 101,  39,  58,  32,  78, 111,  32, 115,
        117,  99, 104,  32, 102, 105, 108, 101,  32, 111,
        114,  32, 100, 105, 114, 101,  99, 116, 111, 114,
        121,  10
      ]
    }

    Node.js v20.20.2
  cause: 'ls: cannot access ''nope'': No such file or directory … Error: Command failed: ls nope'
npm:
  stderr: |
    npm error Missing script: "build"
    npm error
    npm error To see a list of scripts, run:
    npm error   npm run
    npm error A complete log of this run can be found in: /home/user/.npm/_logs/2026-12-27T14_05_07_578Z-debug-0.log
  cause: 'npm error Missing script: "build"'
python, several lines:
  stderr: |
    Traceback (most recent call last):
      File "/job/a.py", line 1, in <module>
        raise ValueError("2 rows are wrong\nrow 1\nrow 7")
    ValueError: 2 rows are wrong
    row 1
    row 7
  cause: 'ValueError: 2 rows are wrong'
python, chained:
  stderr: |
    Traceback (most recent call last):
      File "/job/b.py", line 1, in <module>
        try: {}["a"]
             ~~^^^^^
    KeyError: 'a'

    The above exception was the direct cause of the following exception:

    Traceback (most recent call last):
      File "/job/b.py", line 2, in <module>
        except KeyError as e: raise RuntimeError("no column a") from e
                              ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
    RuntimeError: no column a
  cause: 'KeyError: ''a'' … RuntimeError: no column a'
python, then a warning:
  stderr: |
    Traceback (most recent call last):
      File "/job/c.py", line 3, in <module>
        1/0
        ~^~
    ZeroDivisionError: division by zero
    sys:1: UserWarning: not closed
  cause: 'ZeroDivisionError: division by zero'
python, a group:
  stderr: |2
      + Exception Group Traceback (most recent call last):
      |   File "/job/d.py", line 1, in <module>
      |     raise ExceptionGroup("tasks", [ValueError("bad row")])
      | ExceptionGroup: tasks (1 sub-exception)
      +-+---------------- 1 ----------------
        | ValueError: bad row
        +------------------------------------
  cause: 'ValueError: bad row'
python, syntax:
  stderr: |2
      File "/job/e.py", line 1
        x = (
            ^
    SyntaxError: '(' was never closed
  cause: 'SyntaxError: ''('' was never closed'
unittest:
  stderr: |
    F
    ======================================================================
    FAIL: test (__main__.T.test)
    ----------------------------------------------------------------------
    Traceback (most recent call last):
      File "/job/f.py", line 3, in test
        def test(s): s.assertEqual(1, 2)
                     ^^^^^^^^^^^^^^^^^^^
    AssertionError: 1 != 2

    ----------------------------------------------------------------------
    Ran 1 test in 0.001s

    FAILED (failures=1)
  cause: 'FAIL: test (__main__.T.test) … AssertionError: 1 != 2'
go:
  stderr: "panic: runtime error: index out of range [3] with length 0\n\ngoroutine 1 [running]:\nmain.main()\n\t/job/a.go:2 +0x1a\nexit status 2\n"
  cause: 'panic: runtime error: index out of range [3] with length 0'
go, compiling:
  stderr: |
    # command-line-arguments
    ./b.go:2:14: undefined: x
  cause: './b.go:2:14: undefined: x'
rust:
  stderr: |2

    thread 'main' (22749) panicked at a.rs:1:31:
    called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }
    stack backtrace:
       0: __rustc::rust_begin_unwind
                 at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/std/src/panicking.rs:689:5
       1: core::panicking::panic_fmt
                 at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/panicking.rs:80:14
       2: core::result::unwrap_failed
                 at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/result.rs:1867:5
       3: a::main
       4: core::ops::function::FnOnce::call_once
    note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace.
  cause: 'thread ''main'' (22749) panicked at a.rs:1:31: called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }'
rustc:
  stderr: |
    error[E0425]: cannot find value `y` in this scope
     --> b.rs:1:25
      |
    1 | fn main(){ let x: i32 = y; }
      |                         ^ not found in this scope

    error: aborting due to 1 previous error

    For more information about this error, try `rustc --explain E0425`.
  cause: 'error[E0425]: cannot find value `y` in this scope'
ruby:
  stderr: "a.rb:1:in `Integer': invalid value for Integer(): \"x\" (ArgumentError)\n\tfrom a.rb:1:in `f'\n\tfrom a.rb:2:in `<main>'\n"
  cause: 'a.rb:1:in `Integer'': invalid value for Integer(): "x" (ArgumentError)'
ruby, a slip:
  stderr: |
    b.rb:1:in `<main>': undefined method `upcas' for "a":String (NoMethodError)

    "a".upcas
       ^^^^^^
    Did you mean?  upcase
                   upcase!
  cause: 'b.rb:1:in `<main>'': undefined method `upcas'' for "a":String (NoMethodError)'
perl:
  stderr: "no rows at a.pl line 1.\n\tmain::f() called at a.pl line 1\n"
  cause: no rows at a.pl line 1.
perl, a module:
  stderr: |
    Can't locate No/Such.pm in @INC (you may need to install the No::Such module) (@INC contains: /etc/perl /usr/local/lib/x86_64-linux-gnu/perl/5.36.0 /usr/local/share/perl/5.36.0 /usr/lib/x86_64-linux-gnu/perl5/5.36 /usr/share/perl5 /usr/lib/x86_64-linux-gnu/perl-base /usr/lib/x86_64-linux-gnu/perl/5.36 /usr/share/perl/5.36 /usr/local/lib/site_perl) at b.pl line 1.
    BEGIN failed--compilation aborted at b.pl line 1.
  cause: 'Can''t locate No/Such.pm in @INC (you may need to install the No::Such module) (@INC contains: /etc/perl /usr/local/lib/x86_64-linux-gnu/perl/5.36.0 /usr/local/share/perl/5.36.0 /usr/lib/x86_64-linux-gnu/perl5/5.36 /usr/share/perl5 /usr/lib/x86_64-linux-gnu/perl-base /usr/lib/x86_64-linux-gnu/perl/5…'
perl, syntax:
  stderr: |
    syntax error at c.pl line 1, near "= ;"
    Execution of c.pl aborted due to compilation errors.
  cause: syntax error at c.pl line 1, near "= ;"
gcc:
  stderr: |
    a.c: In function ‘main’:
    a.c:1:27: error: ‘y’ undeclared (first use in this function)
        1 | int main(){ int u; return y; }
          |                           ^
    a.c:1:27: note: each undeclared identifier is reported only once for each function it appears in
    a.c:1:17: warning: unused variable ‘u’ [-Wunused-variable]
        1 | int main(){ int u; return y; }
          |                 ^
  cause: 'a.c:1:27: error: ‘y’ undeclared (first use in this function)'
gcc, a header:
  stderr: |
    b.c:1:10: fatal error: nope.h: No such file or directory
        1 | #include <nope.h>
          |          ^~~~~~~~
    compilation terminated.
  cause: 'b.c:1:10: fatal error: nope.h: No such file or directory'
ld:
  stderr: |
    /usr/bin/ld: /tmp/ccVsqolX.o: in function `main':
    c.c:(.text+0xa): undefined reference to `f'
    collect2: error: ld returned 1 exit status
  cause: 'c.c:(.text+0xa): undefined reference to `f'''
make:
  stderr: |
    a.c: In function ‘main’:
    a.c:1:27: error: ‘y’ undeclared (first use in this function)
        1 | int main(){ int u; return y; }
          |                           ^
    a.c:1:27: note: each undeclared identifier is reported only once for each function it appears in
    make: *** [Makefile:2: all] Error 1
  stdout: |
    gcc a.c
  cause: 'a.c:1:27: error: ‘y’ undeclared (first use in this function)'
make, a command:
  stderr: |
    cp: cannot stat 'nope': No such file or directory
    make: *** [Makefile:2: all] Error 1
  stdout: |
    cp nope x
  cause: 'cp: cannot stat ''nope'': No such file or directory'
make, no rule:
  stderr: |
    make: *** No rule to make target 'nope'.  Stop.
  cause: 'make: *** No rule to make target ''nope''.  Stop.'
git:
  stderr: |
    fatal: ambiguous argument 'nope': unknown revision or path not in the working tree.
    Use '--' to separate paths from revisions, like this:
    'git <command> [<revision>...] -- [<file>...]'
  cause: 'fatal: ambiguous argument ''nope'': unknown revision or path not in the working tree.'
git, a hint:
  stderr: |
    The following paths are ignored by one of your .gitignore files:
    x
    hint: Use -f if you really want to add them.
    hint: Turn this message off by running
    hint: "git config advice.addIgnoredFile false"
  cause: 'The following paths are ignored by one of your .gitignore files: x'
git, a remote:
  stderr: |
    fatal: 'nope' does not appear to be a git repository
    fatal: Could not read from remote repository.

    Please make sure you have the correct access rights
    and the repository exists.
  cause: 'fatal: ''nope'' does not appear to be a git repository … fatal: Could not read from remote repository.'
git, no name:
  stderr: |
    Author identity unknown

    *** Please tell me who you are.

    Run

      git config --global user.email "you@example.com"
      git config --global user.name "Your Name"

    to set your account's default identity.
    Omit --global to set the identity only in this repository.

    fatal: no email was given and auto-detection is disabled
  cause: 'fatal: no email was given and auto-detection is disabled'
git, a merge:
  stdout: |
    Auto-merging f
    CONFLICT (add/add): Merge conflict in f
    Automatic merge failed; fix conflicts and then commit the result.
  cause: 'CONFLICT (add/add): Merge conflict in f'
git, a slip:
  stderr: "git: 'stauts' is not a git command. See 'git --help'.\n\nThe most similar command is\n\tstatus\n"
  cause: 'git: ''stauts'' is not a git command. See ''git --help''.'
bash, syntax:
  stderr: |
    a.sh: line 1: syntax error near unexpected token `newline'
    a.sh: line 1: `echo ('
  cause: 'a.sh: line 1: syntax error near unexpected token `newline'''
bash, traced:
  stderr: |
    + trap 'rm -f t' EXIT
    + cat nope
    cat: nope: No such file or directory
    + rm -f t
  cause: 'cat: nope: No such file or directory'
ls:
  stderr: |
    ls: unrecognized option '--nope'
    Try 'ls --help' for more information.
  cause: 'ls: unrecognized option ''--nope'''
tar:
  stderr: |
    tar: nope.tar: Cannot open: No such file or directory
    tar: Error is not recoverable: exiting now
  cause: 'tar: nope.tar: Cannot open: No such file or directory'
tar, no archive:
  stderr: |2

    gzip: stdin: not in gzip format
    tar: Child returned status 1
    tar: Error is not recoverable: exiting now
  cause: 'gzip: stdin: not in gzip format'
libreoffice:
  stderr: |
    Warning: failed to launch javaldx - java may not function correctly
    Error: source file could not be loaded
  cause: 'Error: source file could not be loaded'
libreoffice, no filter:
  stderr: |
    Warning: failed to launch javaldx - java may not function correctly
    Error: no export filter for /job/t.zzz found, aborting.
    Error: no export filter
  cause: 'Error: no export filter for /job/t.zzz found, aborting. … Error: no export filter'
ffmpeg:
  stderr: |
    ffmpeg version 5.1.9-0+deb12u1 Copyright (c) 2000-2026 the FFmpeg developers
      built with gcc 12 (Debian 12.2.0-14+deb12u1)
      configuration: --prefix=/usr --extra-version=0+deb12u1 --toolchain=hardened --libdir=/usr/lib/x86_64-linux-gnu --incdir=/usr/include/x8
      libavutil      57. 28.100 / 57. 28.100
      libavcodec     59. 37.100 / 59. 37.100
      libavformat    59. 27.100 / 59. 27.100
      libavdevice    59.  7.100 / 59.  7.100
      libavfilter     8. 44.100 /  8. 44.100
      libswscale      6.  7.100 /  6.  7.100
      libswresample   4.  7.100 /  4.  7.100
      libpostproc    56.  6.100 / 56.  6.100
    nope.mp4: No such file or directory
  cause: 'nope.mp4: No such file or directory'
ffmpeg, a filter:
  stderr: |
    Input #0, lavfi, from 'color=d=0.1':
      Duration: N/A, start: 0.000000, bitrate: N/A
      Stream #0:0: Video: rawvideo (I420 / 0x30323449), yuv420p, 320x240 [SAR 1:1 DAR 4:3], 25 tbr, 25 tbn
    Stream mapping:
      Stream #0:0 -> #0:0 (rawvideo (native) -> h264 (libx264))
    [AVFilterGraph @ 0x556e9dad4800] No such filter: 'nope'
    Error reinitializing filters!
    Failed to inject frame into filter network: Invalid argument
    Error while processing the decoded data for stream #0:0
    Conversion failed!
  cause: '[AVFilterGraph @ 0x556e9dad4800] No such filter: ''nope'''
pandoc:
  stderr: |
    Unknown output format nope
  cause: Unknown output format nope
pandoc, yaml:
  stderr: |
    YAML parse exception at line 2, column 0,
    while parsing a flow node:
    did not find expected node content
  cause: 'YAML parse exception at line 2, column 0, while parsing a flow node: did not find expected node content'
pandoc, pdf:
  stderr: |
    pdflatex not found. Please select a different --pdf-engine or install pdflatex -- see also /usr/share/doc/pandoc/README.Debian
  cause: pdflatex not found. Please select a different --pdf-engine or install pdflatex -- see also /usr/share/doc/pandoc/README.Debian
imagemagick:
  stderr: |
    convert: unable to open image `nope.png': No such file or directory @ error/blob.c/OpenBlob/3014.
    convert: no images defined `o.png' @ error/convert.c/ConvertImageCommand/3234.
  cause: 'convert: unable to open image `nope.png'': No such file or directory @ error/blob.c/OpenBlob/3014. … convert: no images defined `o.png'' @ error/convert.c/ConvertImageCommand/3234.'
poppler:
  stderr: |
    Syntax Warning: May not be a PDF file (continuing anyway)
    Syntax Error: Couldn't find trailer dictionary
    Syntax Error: Couldn't find trailer dictionary
    Syntax Error: Couldn't read xref table
  cause: 'Syntax Error: Couldn''t find trailer dictionary … Syntax Error: Couldn''t read xref table'
sqlite:
  stderr: |
    Error: in prepare, near "selec": syntax error
      selec 1
      ^--- error here
  cause: 'Error: in prepare, near "selec": syntax error'
curl:
  stderr: |
    curl: option --nope: is unknown
    curl: try 'curl --help' or 'curl --manual' for more information
  cause: 'curl: option --nope: is unknown'
argparse:
  stderr: |
    usage: ap.py [-h] file
    ap.py: error: the following arguments are required: file
  cause: 'ap.py: error: the following arguments are required: file'
click:
  stderr: |
    Usage: ck.py [OPTIONS] FILE
    Try 'ck.py --help' for help.

    Error: No such option '--fil'.
  cause: 'Error: No such option ''--fil''.'
typer:
  stderr: |
    Usage: ty.py [OPTIONS] {n}
    Try 'ty.py --help' for help.
    ╭─ Error ──────────────────────────────────────────────────────────────────────╮
    │ Invalid value for 'n': Input should be a valid integer, unable to parse      │
    │ string as an integer                                                         │
    ╰──────────────────────────────────────────────────────────────────────────────╯
  cause: 'Error: Invalid value for ''n'': Input should be a valid integer, unable to parse string as an integer'
typer, a crash:
  stderr: |
    ╭───────────────────── Traceback (most recent call last) ──────────────────────╮
    │ /job/tz.py:4 in m                                                     │
    │                                                                              │
    │   1 import typer                                                             │
    │   2 app=typer.Typer()                                                        │
    │   3 @app.command()                                                           │
    │ ❱ 4 def m(n: int): 1/0                                                       │
    │   5 app()                                                                    │
    │   6                                                                          │
    ╰──────────────────────────────────────────────────────────────────────────────╯
    ZeroDivisionError: division by zero
  cause: 'ZeroDivisionError: division by zero'
fire:
  stderr: |
    ERROR: The function received no value for the required argument: n
    Usage: fi.py N

    For detailed information on this command, run:
      fi.py --help
  cause: 'ERROR: The function received no value for the required argument: n'
commander:
  stderr: |
    error: unknown option '--ou'
    (Did you mean --out?)
  cause: 'error: unknown option ''--ou'''
commander, an argument:
  stderr: |
    error: missing required argument 'file'
  cause: 'error: missing required argument ''file'''
yargs:
  stderr: |
    Options:
      --help     Show help                                                 [boolean]
      --version  Show version number                                       [boolean]
      --out                                                               [required]

    Missing required argument: out
  cause: 'Missing required argument: out'
parseArgs:
  stderr: |
    node:internal/util/parse_args/parse_args:107
          throw new ERR_PARSE_ARGS_UNKNOWN_OPTION(
          ^

    TypeError [ERR_PARSE_ARGS_UNKNOWN_OPTION]: Unknown option '--x'
        at checkOptionUsage (node:internal/util/parse_args/parse_args:107:13)
        at node:internal/util/parse_args/parse_args:381:9
        at Array.forEach (<anonymous>)
        at Object.parseArgs (node:internal/util/parse_args/parse_args:378:3)
        at Object.<anonymous> (/job/pa.js:1:17)
        at Module._compile (node:internal/modules/cjs/loader:1521:14)
        at Module._extensions..js (node:internal/modules/cjs/loader:1623:10)
        at Module.load (node:internal/modules/cjs/loader:1266:32)
        at Module._load (node:internal/modules/cjs/loader:1091:12)
        at Function.executeUserEntryPoint [as runMain] (node:internal/modules/run_main:164:12) {
      code: 'ERR_PARSE_ARGS_UNKNOWN_OPTION'
    }

    Node.js v20.20.2
  cause: 'TypeError [ERR_PARSE_ARGS_UNKNOWN_OPTION]: Unknown option ''--x'''

"""The library."""

import builtins
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from runner.base.failure import Failure
from runner.base.forks import cached_property, expect_forks, in_each_child, never_returning_in_a_child
from runner.base.home import Home
from runner.base.home_faults import fault_of_home
from runner.base.paths import absolute, as_spelt
from runner.base.presence import announce
from runner.base.progress_monitor import Monitor, cancelled
from runner.base.result import Result
from runner.call import flow
from runner.call.host import Host, Options
from runner.call.prepare import warm
from runner.call.request import Caller, Command, Extras, Request
from runner.call.services import Services
from runner.call.steps import in_this_context
from runner.call.trace import Trace
from runner.catalog.describe import in_brief, in_full
from runner.review.risks import rating_of
from runner.review.withheld import for_models
from runner.skill.bundle import read_bundled

if TYPE_CHECKING:
    from runner.catalog.search.finder import Finder
    from runner.tools.shell import NameSession
    from runner.tools.toolbox import Toolbox

PathLike = str | os.PathLike[str]
Confirm = Callable[[dict[str, Any]], bool | None]


class Runner:
    """Runs skills for one workspace. Safe to use from many threads, and after a fork. Close it, or use a `with`.

    Entering the `with` starts, in the background, the skills that the host config lists under `warm`.
    """

    _is_one_shot = False
    _uploads = ""

    def __init__(
        self,
        skill_paths: Iterable[PathLike] = (),
        workspace: PathLike = ".",
        engine: str | None = None,
        *,
        config: PathLike | None = None,
        confirm: Confirm | None = None,
    ) -> None:
        """`engine` is `auto` or an engine's name; by default the host config decides.

        `confirm` puts a destructive call to a person. It is given `id`, `skill`, `action`, `params` and more,
        and returns True, False, or None if there is nobody to ask.
        """
        folders = [absolute(path) for path in _several(skill_paths)]
        workspace = as_spelt(workspace, os.environ.get("PWD"))
        services = Services(home := Home.locate())
        options = Options(
            folders, workspace, engine, absolute(config) if config else None, is_command_line=self._is_one_shot
        )
        self._begin(options, home, services, confirm, services.closed_with(self))

    def _begin(
        self, options: Options, home: Home, services: Services, confirm: Confirm | None, release: Callable[[], object]
    ) -> None:
        self._options, self._home, self._services, self._audit = options, home, services, services.audit
        self._confirm, self._release = confirm, release
        self._closing = threading.Event()
        self._is_entered = False
        self._start_afresh()
        in_each_child(self, Runner._start_afresh)
        if not self._is_one_shot:
            expect_forks()

    def _start_afresh(self) -> None:
        was_closed, self._closing = self._closing.is_set(), threading.Event()
        if was_closed:
            self._closing.set()
        self._host: Host | None = None
        self._finder: Finder | None = None
        self._state = threading.Condition()
        self._users = 0
        self._warming: threading.Thread | None = None
        vars(self).pop("_toolbox", None)

    def run(
        self,
        skill: PathLike,
        params: Mapping[str, Any] | None = None,
        *,
        action: str | None = None,
        dry_run: bool = False,
        policy: PathLike | None = None,
        read: Iterable[PathLike] = (),
        write: Iterable[PathLike] = (),
        packages: Iterable[str] = (),
        caller: Caller | Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
        confirm: Confirm | None = None,
        traceparent: str | None = None,
        progress: Callable[[str], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> Result:
        """Calls a skill. Every failure is a result.

        `policy`, `read`, `write` and `packages` are the operator's word, like the flags of `runner exec`:
        never fill them, or `caller`, from a model's output. Setting `cancel` kills the sandbox.
        """
        extras = _extras(policy, read, write, packages)
        given = dict(params) if isinstance(params, Mapping) else params
        asked = (os.fspath(skill), Trace.begin(traceparent), action, given, dry_run, extras, _caller(caller))
        confirm = confirm or self._confirm
        request = Request(*asked, idempotency_key, confirm and never_returning_in_a_child(confirm), self._uploads)
        return self._call(request, progress, cancel)

    def shell(
        self,
        skill: PathLike,
        command: str,
        stdin: str | bytes | BinaryIO | None = None,
        session: str | None = None,
        cwd: PathLike | None = None,
        *,
        output: Callable[[str, bytes], object] | None = None,
        merged: bool = False,
        timeout: float | None = None,
        dry_run: bool = False,
        policy: PathLike | None = None,
        read: Iterable[PathLike] = (),
        write: Iterable[PathLike] = (),
        packages: Iterable[str] = (),
        caller: Caller | Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        progress: Callable[[str], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> Result:
        """Runs `command` with bash in the skill's sandbox, if its policy has `shell`. The options are those of `run`.

        A command that ends by itself is a success, whatever its `exit_code`. Commands that name the same `session`
        share a sandbox. `output` is given `"stdout"` or `"stderr"` and each piece as it comes. With `merged`, all
        of it is `stderr`, in the order in which it was written. `timeout`, in seconds, can only lower the policy's.
        """
        extras, folder = _extras(policy, read, write, packages), os.fspath(cwd) if isinstance(cwd, os.PathLike) else cwd
        output = output and never_returning_in_a_child(output)
        asked = Command(command, folder, session, _input(stdin), output, merged, timeout)
        return self._shell(skill, asked, dry_run, extras, caller, idempotency_key, traceparent, progress, cancel)

    def _shell(
        self,
        skill: PathLike,
        command: Command,
        dry_run: bool = False,
        extras: Extras = Extras(),  # noqa: B008
        caller: Caller | Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        progress: Callable[[str], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> Result:
        """For a front that has more to say of a command than `shell` takes."""
        head = (os.fspath(skill), Trace.begin(traceparent), None, None, dry_run, extras, _caller(caller))
        return self._call(Request(*head, idempotency_key, None, self._uploads, command=command), progress, cancel)

    def sessions(self, *, caller: Caller | Mapping[str, Any] | None = None) -> builtins.list[dict[str, Any]]:
        """The live sessions in this workspace: `caller`'s, or else everybody's. Raises Failure."""
        with self._using() as host:
            return self._services.sessions.described(host.scope, None if caller is None else _caller(caller))

    def end_session(self, name: str, *, caller: Caller | Mapping[str, Any] | None = None) -> int:
        """Ends those of `sessions` that have this name, and returns how many they were. Raises Failure."""
        with self._using() as host:
            return self._services.sessions.end(name, host.scope, None if caller is None else _caller(caller))

    def _call(self, request: Request, progress: Callable[[str], None] | None, cancel: threading.Event | None) -> Result:
        with ExitStack() as in_use:  # so that `close` also waits for the record
            try:
                host = in_use.enter_context(self._using())
            except Exception as error:
                return flow.refuse(request, error, self._audit)
            return flow.call(request, host, self._monitor(progress, cancel))

    async def arun(self, skill: PathLike, params: Mapping[str, Any] | None = None, **options: Any) -> Result:
        """As `run`. Cancelling the task kills the sandbox. `progress` and an async `confirm` run on the event loop."""
        return await self._in_a_thread(partial(self.run, skill, params), options)

    async def ashell(
        self,
        skill: PathLike,
        command: str,
        stdin: str | bytes | BinaryIO | None = None,
        session: str | None = None,
        cwd: PathLike | None = None,
        **options: Any,
    ) -> Result:
        """As `shell`, in the way of `arun`. `output` runs on the call's own thread, and the command waits for it."""
        return await self._in_a_thread(partial(self.shell, skill, command, stdin, session, cwd), options, False)

    async def _in_a_thread(self, call: Callable[..., Result], options: dict[str, Any], may_ask: bool = True) -> Result:
        import asyncio
        import inspect
        from concurrent.futures import ThreadPoolExecutor

        loop, cancel = asyncio.get_running_loop(), options.pop("cancel", None)
        if progress := options.pop("progress", None):
            options["progress"] = lambda line: loop.call_soon_threadsafe(progress, line)
        if may_ask and (confirm := options.get("confirm") or self._confirm) and inspect.iscoroutinefunction(confirm):
            options["confirm"] = lambda question: asyncio.run_coroutine_threadsafe(confirm(question), loop).result()
        # A thread of its own, since the loop's few would queue calls, and stall its name look-ups behind them.
        thread, either = ThreadPoolExecutor(1, "skill-call"), _EitherEvent(cancel)
        running = loop.run_in_executor(thread, in_this_context(lambda: call(cancel=either, **options)))
        thread.shutdown(wait=False)
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            either.set()
            await asyncio.wait([running])
            if running.exception() or running.result().status != "success" or not (task := asyncio.current_task()):
                raise
            # Too late: its changes are applied. The caller gets the result, and is cancelled at its next await.
            loop.call_soon(lambda: task.cancelling() and task.cancel() and task.uncancel())
            return running.result()

    def warm(
        self, skill: PathLike, *, action: str | None = None, progress: Callable[[str], None] | None = None
    ) -> None:
        """Installs what the skill needs, and returns once a sandbox is ready for its next call. Raises Failure."""
        with self._using() as host:
            warm(os.fspath(skill), action, host, self._monitor(progress, None))

    def list(self) -> builtins.list[dict[str, Any]]:
        """Every skill on the search path, as `runner list --json` gives them. Raises Failure."""
        with self._using() as host:
            return [in_brief(listed) for listed in host.listing_for_models(with_agents=True)]

    def search(
        self,
        query: str,
        *,
        tags: Iterable[str] = (),
        effect: str | None = None,
        risk: str | None = None,
        limit: int = 5,
    ) -> builtins.list[dict[str, Any]]:
        """The skills that suit a request, the best first: as from `list`, with `score` and `risk`. Raises Failure.

        Each has all of `tags`. `effect` and `risk` are the most that is wanted.
        """
        from runner.catalog.search.finder import Finder, Wanted
        from runner.catalog.search.index import Vetting

        with self._using() as host:
            rate = partial(rating_of, find=host.catalog.callee, exposed=host.config.exposed_secrets)
            vetting = Vetting(partial(for_models, catalog=host.catalog, approvals=host.approvals), host.approvals.path)
            self._finder = self._finder or Finder(host.catalog, host.config, host.home, rate, vetting)
            return self._finder.search(query, Wanted(_several(tags), effect, risk, limit))

    def describe(self, skill: PathLike) -> dict[str, Any]:
        """One skill's instructions, actions and policy, as `runner show --json` gives them. Raises Failure."""
        with self._using() as host:
            return in_full(host.readable(os.fspath(skill)))

    def read(self, skill: PathLike, file: str) -> bytes:
        """One of the `files` that `describe` lists. Raises Failure."""
        with self._using() as host:
            return read_bundled(host.readable(os.fspath(skill)), file)

    def tools(
        self, format: str, *, caller: Caller | Mapping[str, Any] | None = None, max_tools: int | None = None
    ) -> Any:
        """What `caller` may call, for `openai`, `openai-responses`, `anthropic`, `langchain` or a `prompt`.

        Above `max_tools`, by default 30, there are three: to search, describe and run. Raises Failure.
        """
        from runner.tools.formats import in_format
        from runner.tools.menu import MAX_TOOLS

        menu, who, most = self._toolbox.menu(), _caller(caller), MAX_TOOLS if max_tools is None else max_tools
        if format != "langchain":
            return in_format(format, menu, who, most)
        from runner.tools.langchain import for_langchain

        ways = partial(self.dispatch, caller=who), partial(self.adispatch, caller=who)
        return for_langchain(menu.definitions(who, most), *ways)

    def dispatch(self, tool_call: object, **options: Any) -> Result:
        """Answers a model's call of one of `tools`, as its provider gives it. Takes the options of `run`."""
        step = self._toolbox.resolve(tool_call, _caller(options.get("caller")))
        if isinstance(step, Result):
            return step
        if isinstance(step, tuple):
            return self.run(step.folder, step.params, action=step.action, **options)
        return step.answer(self.shell(*step.arguments, **step.options(options)))

    async def adispatch(self, tool_call: object, **options: Any) -> Result:
        """As `dispatch`, in the way of `arun`."""
        return await self._adispatch(tool_call, options)

    async def _adispatch(
        self, tool_call: object, options: dict[str, Any], name_session: "NameSession | None" = None
    ) -> Result:
        import asyncio

        toolbox, caller = self._toolbox, _caller(options.get("caller"))
        known = toolbox.known_run(tool_call)
        step = known if known else await asyncio.to_thread(toolbox.resolve, tool_call, caller, name_session)
        if isinstance(step, Result):
            return step
        if isinstance(step, tuple):
            return await self.arun(step.folder, step.params, action=step.action, **options)
        return step.answer(await self.ashell(*step.arguments, **step.options(options)))

    def subscribe(self, listener: Callable[[dict[str, Any]], None]) -> Callable[[], None]:
        """`listener` hears of each call's `event`, `started` or `finished`, on its thread. Returns what ends that."""
        self._audit.subscribers.append(listener)
        return lambda: self._audit.subscribers.remove(listener)

    def close(self) -> None:
        """Cancels the calls that are running, waits for them, and ends every sandbox."""
        self._closing.set()
        with self._state:
            self._state.wait_for(lambda: not self._users)
            self._release()

    def __enter__(self) -> Self:
        with self._state:
            self._is_entered = True
            self._begin_warming()
        return self

    def _begin_warming(self) -> None:
        if self._is_entered and self._warming is None and not self._is_one_shot:
            self._warming = threading.Thread(target=self._warm_as_configured, name="skill-warming", daemon=True)
            self._warming.start()

    def _warm_as_configured(self) -> None:
        with suppress(Failure), self._using() as host:
            for reference in host.config.warm:
                with suppress(Failure):  # a skill that cannot be warmed says why when it is called
                    warm(reference, None, host, self._monitor(None, None), stays=True)

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _toolbox(self) -> "Toolbox":
        from runner.tools.toolbox import Toolbox

        return Toolbox(self._using, self.search, self._audit, self._options.quota)

    def _monitor(self, progress: Callable[[str], None] | None, cancel: threading.Event | None) -> Monitor:
        def tell(line: str) -> None:
            with suppress(Exception):  # a closed terminal does not fail the call
                if progress:
                    never_returning_in_a_child(progress)(line)

        return Monitor(tell, [self._closing, *([cancel] if cancel else [])])

    def _current_host(self) -> Host:
        if self._host is None:
            with suppress(OSError):  # a home that cannot be written cannot be pruned either
                announce(self._home)
            self._host = Host(self._options, self._home, self._services)
        elif (stamp := self._host.stamp_of_config()) != self._host.config_stamp:
            try:
                self._host = Host(self._options, self._home, self._services)
                self._services.last_good.note(self._host.config.path, None)
            except Failure as failure:
                if not self._options.keeps_last_good:
                    raise
                self._host.config_stamp = stamp
                self._services.last_good.note(self._host.config.path, failure.error)
        return self._host

    @contextmanager
    def _using(self) -> Iterator[Host]:
        with self._state:
            if self._closing.is_set():
                raise cancelled()
            host = self._current_host()
            self._users += 1
            self._begin_warming()  # in a forked child, which may never use the runner, only now
        try:
            yield host
        except Exception as error:
            if failure := fault_of_home(error):
                raise failure from None
            raise
        finally:
            with self._state:
                self._users -= 1
                self._state.notify_all()


class ServingRunner(Runner):
    """For a server: a skill or a host config that an edit has broken goes on serving as it was."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._options = self._options._replace(keeps_last_good=True)

    @property
    def services(self) -> Services:
        return self._services

    def sibling(self, services: Services | None = None, /, **options: Any) -> "Sibling":
        return Sibling(self, self._options._replace(**options), services or self._services)


class Sibling(Runner):
    """A runner with other options, which shares its elder's engines, spares and admission. Close it first."""

    def __init__(self, elder: ServingRunner, options: Options, services: Services) -> None:
        self._elder = elder
        self._begin(options, elder._home, services, elder._confirm, lambda: None)

    def _current_host(self) -> Host:
        if not self._options.keeps_last_good:
            return super()._current_host()
        with self._elder._using() as elder:  # its own last good config could be older, and allow more
            if self._host is None or self._host.config is not elder.config:
                self._host = Host(self._options, self._home, self._services, elder.config)
        return self._host


class OneShotRunner(Runner):
    """For a person's command. It ends after a call, and so has no use for spares."""

    _is_one_shot = True


class _EitherEvent(threading.Event):
    """Is set when `other` is, but setting it leaves `other` alone, which more calls may share."""

    def __init__(self, other: threading.Event | None) -> None:
        super().__init__()
        self._other = other

    def is_set(self) -> bool:
        return super().is_set() or bool(self._other and self._other.is_set())


def _caller(given: Caller | Mapping[str, Any] | None) -> Caller:
    who = Caller(**given) if isinstance(given, Mapping) else given or Caller()
    return who._replace(roles=_several(who.roles))


def _extras(policy: PathLike | None, *lists: Iterable[PathLike]) -> Extras:
    return Extras(os.fspath(policy) if policy else None, *map(_several, lists))


def _input(stdin: Any) -> Any:
    """`read1` gives what has come so far, where `read` would wait for more."""
    if isinstance(stdin, str):
        return stdin.encode(errors="replace")
    if stdin is None or isinstance(stdin, bytearray | memoryview):
        return bytes(stdin or b"")
    binary = getattr(stdin, "buffer", stdin)
    return getattr(binary, "read1", None) or getattr(binary, "read", stdin)


def _several(paths: Iterable[PathLike]) -> tuple[str, ...]:
    """One text on its own is one item, not its letters."""
    return (os.fspath(paths),) if isinstance(paths, str | os.PathLike) else tuple(os.fspath(path) for path in paths)

"""Where the user types: the chat's prompt, and the one-off fields of questions."""

import contextlib
import os
import shlex
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from prompt_toolkit import Application, PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.enums import DEFAULT_BUFFER
from prompt_toolkit.filters import Condition, has_completions, has_focus, is_searching
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent, merge_key_bindings
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import (
    BufferControl,
    CompletionsMenu,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    VSplit,
    Window,
)
from prompt_toolkit.layout.processors import AfterInput, ConditionalProcessor
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar

from swarmdesk.core.text import well_formed
from swarmdesk.interfaces import logs
from swarmdesk.interfaces.terminal.completion import ChatCompleter
from swarmdesk.interfaces.terminal.keyboard import Keyboard

# Only the terminal's own sixteen colours, which suit its background whether light or dark.
STYLE = Style.from_dict(
    {
        "accent": "ansicyan bold",
        "quiet": "ansibrightblack",
        "warning": "ansiyellow",
        "completion-menu": "bg:default fg:default",
        "completion-menu.completion.current": "bg:default ansicyan bold reverse",
        "completion-menu.meta.completion": "bg:default ansibrightblack",
        "completion-menu.meta.completion.current": "bg:default fg:default",
        "scrollbar.background": "bg:default",
        "scrollbar.button": "bg:ansibrightblack",
    }
)
PLACEHOLDER = "Ask for anything. / for commands, @ for agents and files"
_SHIFT_ENTER = "\x1b[27;2;13~"
_ESCAPE_SECONDS = 0.05
_LONGEST_REMEMBERED = 20_000


class PrivateHistory(FileHistory):
    """Readable only by its owner, and without the values of keys."""

    def load_history_strings(self) -> Iterable[str]:
        with contextlib.suppress(OSError):
            yield from super().load_history_strings()

    def store_string(self, string: str) -> None:
        if len(string) > _LONGEST_REMEMBERED:
            return
        with contextlib.suppress(OSError):  # An unwritable home is reported by the store.
            path = Path(str(self.filename))
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            path.touch(mode=0o600)
            super().store_string(well_formed(logs.masked(string)))


class Prompt:
    """The chat's input, with its history and status line."""

    def __init__(self, keyboard: Keyboard, completer: ChatCompleter, history: Path) -> None:
        self.completer = completer
        self.status: Callable[[], StyleAndTextTuples] = list
        self.on_shift_tab: Callable[[], None] = lambda: None
        self._keyboard = keyboard
        self._hint = ""
        self._woken = threading.Event()
        self._buffer = Buffer(
            name=DEFAULT_BUFFER,
            completer=completer,
            complete_while_typing=True,
            history=PrivateHistory(history),
            accept_handler=self._accept,
            on_text_changed=lambda _: setattr(self, "_hint", ""),
            tempfile_suffix=".md",
        )
        self._app: Application[str | None] = Application(
            layout=self._layout(),
            key_bindings=merge_key_bindings([_writing_keys(), self._chat_keys()]),
            style=STYLE,
            erase_when_done=True,
            input=keyboard.input,
            output=keyboard.output,
        )
        self._app.ttimeoutlen = _ESCAPE_SECONDS

    def read(self, when_shown: Callable[[], None] = lambda: None) -> str | None:
        """The next message, or None after `wake`. What was typed by then is kept."""

        def opened() -> None:
            assert self._app.loop is not None
            self._app.loop.call_soon(when_shown)
            self._app.loop.call_soon(self._leave_if_woken)

        self._keyboard.release()
        return self._app.run(pre_run=opened)

    def wake(self) -> None:
        """From any thread: step aside for a moment, so that something can be printed."""
        self._woken.set()
        if loop := self._app.loop:
            with contextlib.suppress(RuntimeError):  # It has just closed; the next one will look.
                loop.call_soon_threadsafe(self._leave_if_woken)

    def put_back(self, text: str) -> None:
        """Return a message that could not be sent."""
        self._buffer.insert_text(text, fire_event=False)

    def _leave_if_woken(self) -> None:
        if self._woken.is_set() and self._app.is_running and not self._app.is_done:
            self._woken.clear()
            self._app.exit(result=None)

    def _accept(self, buffer: Buffer) -> bool:
        if buffer.text.strip():
            self._app.exit(result=well_formed(buffer.text.strip()))
        return False

    def _layout(self) -> Layout:
        search = SearchToolbar(backward_search_prompt="  Search history: ", ignore_case=True)
        placeholder = ConditionalProcessor(
            AfterInput(PLACEHOLDER, "class:quiet"),
            Condition(lambda: not self._buffer.text) & ~is_searching,
        )
        entry = Window(
            BufferControl(
                self._buffer,
                input_processors=[placeholder],
                search_buffer_control=search.control,
                preview_search=True,
            ),
            height=Dimension(min=1, max=12),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=lambda line, wrap: [("class:accent", "  " if line or wrap else "› ")],
        )
        status = FormattedTextControl(
            lambda: [
                ("", "  "),
                *([("class:warning", self._hint)] if self._hint else self.status()),
            ]
        )
        menu = ConditionalContainer(
            VSplit([Window(width=1), CompletionsMenu(max_height=8)]), has_completions
        )
        below = ConditionalContainer(Window(status, height=1), ~has_completions)
        return Layout(HSplit([entry, search, menu, below, Window()]), focused_element=entry)

    def _chat_keys(self) -> KeyBindings:
        keys, buffer, focused = KeyBindings(), self._buffer, has_focus(DEFAULT_BUFFER)

        @keys.add("c-c", filter=focused)
        @keys.add("<sigint>")
        def clear(_event: KeyPressEvent) -> None:
            self._hint = "" if buffer.text else "Ctrl-D or /exit leaves."
            buffer.reset()

        @keys.add("c-d", filter=Condition(lambda: not buffer.text))
        def leave(event: KeyPressEvent) -> None:
            event.app.exit(exception=EOFError)

        @keys.add("c-z")
        def suspend(event: KeyPressEvent) -> None:
            event.app.suspend_to_background()

        @keys.add("s-tab", filter=~has_completions)
        def next_mode(_event: KeyPressEvent) -> None:
            self.on_shift_tab()

        @keys.add(Keys.BracketedPaste, filter=focused)
        def paste(event: KeyPressEvent) -> None:
            text = event.data.replace("\r\n", "\n").replace("\r", "\n")
            dropped = not buffer.text and dropped_file(text)
            buffer.insert_text(f"/attach {dropped}" if dropped else text)

        return keys


def ask_text(
    keyboard: Keyboard,
    label: str,
    *,
    default: str = "",
    hint: str = "",
    above: str = "",
    secret: bool = False,
) -> str | None:
    """One field, erased once it is answered. None if the user backs out with Esc."""
    keys = _writing_keys()

    @keys.add("escape")
    def back_out(event: KeyPressEvent) -> None:
        event.app.exit(result=None)

    session: PromptSession[str | None] = PromptSession(
        [
            ("class:quiet", above and f"  {above}\n"),
            ("class:accent", f"  {label}".replace("\n", "\n ") + " "),
        ],
        multiline=True,
        prompt_continuation="  ",
        placeholder=[("class:quiet", hint)],
        is_password=secret,
        erase_when_done=True,
        key_bindings=keys,
        style=STYLE,
        input=keyboard.input,
        output=keyboard.output,
    )
    session.app.ttimeoutlen = session.app.timeoutlen = _ESCAPE_SECONDS
    try:
        answer = session.prompt(default=default)
    except EOFError:
        return None
    return answer and well_formed(answer)


def dropped_file(text: str) -> str | None:
    """The file that a text names, as terminals spell one that is dragged onto them."""
    if "\n" in text.strip() or len(text) > 4096:
        return None
    spellings = [text.strip()]
    with contextlib.suppress(ValueError):
        words = shlex.split(text)
        if len(words) == 1:
            spellings += words
    return next((each for each in spellings if os.path.isabs(each) and os.path.isfile(each)), None)


def _writing_keys() -> KeyBindings:
    keys, focused = KeyBindings(), has_focus(DEFAULT_BUFFER)

    @keys.add("enter", filter=focused)
    def enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        chosen = buffer.complete_state and buffer.complete_state.current_completion
        if event.data == _SHIFT_ENTER:
            buffer.insert_text("\n")
        elif buffer.document.char_before_cursor == "\\" and buffer.cursor_position:
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif chosen and (chosen.text.startswith("@") or chosen.text.endswith("/")):
            buffer.complete_state = None
            buffer.insert_text("" if chosen.text.endswith("/") else " ")
        else:
            buffer.validate_and_handle()

    @keys.add("c-x", "c-e", filter=focused)
    def open_editor(event: KeyPressEvent) -> None:
        event.current_buffer.open_in_editor(validate_and_handle=False)

    @keys.add("escape", "enter", filter=focused)
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys
